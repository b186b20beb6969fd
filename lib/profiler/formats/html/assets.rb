# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # The viewer's source files, joined for embedding.
      module Assets
        DIRECTORY = File.expand_path("../../viewer", __dir__.to_s)
        IMPORT = /^import [^;]+ from "([^"]+)";\n/

        def self.read(path) = File.read(File.expand_path(path, DIRECTORY), mode: "rt:UTF-8:UTF-8")

        # Replaces the first import of each module with its source. All share one scope, so top-level names must differ.
        def self.inline(path, included)
          return "" if included.include?(path)

          included << path
          read(path).gsub(IMPORT) { |line| inline(File.expand_path("../#{line[IMPORT, 1]}", path), included) }
        end

        PAGE = read("page.html").freeze
        STYLE = Dir.glob("styles/*.css", base: DIRECTORY).map { |path| read(path) }.join("\n").freeze
        SCRIPT = inline(File.join(DIRECTORY, "main.js"), []).freeze
      end
    end
  end
end
