# frozen_string_literal: true

require "digest/sha2"

module Profiler
  module Formats
    class Html
      # The viewer's source files, joined for embedding.
      module Assets
        DIRECTORY = File.expand_path("../../viewer", __dir__.to_s)

        def self.read(*patterns)
          paths = Dir.glob(patterns, base: DIRECTORY)
          paths.map { |path| File.read(File.join(DIRECTORY, path), mode: "rt:UTF-8:UTF-8") }.join("\n")
        end

        def self.digest(text) = "'sha256-#{Digest::SHA256.base64digest(text)}'"

        PAGE = read("page.html").freeze
        STYLE = read("styles/*.css").freeze
        # The modules become one, so their imports go. Their top-level names must differ, and only main.js
        # may use another module while it loads.
        SCRIPT = read("model/*.js", "views/*.js", "live.js", "main.js").gsub(/^import [^;]+;\n/, "").freeze
      end
      private_constant :Assets
    end
  end
end
