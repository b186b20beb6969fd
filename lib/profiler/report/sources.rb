# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # The source text behind a profile. A profile can name any path, and what is read here ends up in pages that
    # people share, so only Ruby sources are given out.
    class Sources
      MAX_BYTES = 2 * 1024 * 1024
      MAX_PATH_BYTES = 4096
      RUBY_NAME = /\.(?:rb|rbw|rake|ru|gemspec|thor|jbuilder|builder|haml|slim|html\.erb)\z|\A(?:Rakefile|Gemfile)\z/i
      RUBY_SHEBANG = /\A#![^\n]*\bruby/
      SHEBANG_BYTES = 128

      def initialize(source_directory: nil)
        @directory = source_directory && File.expand_path(source_directory)
        @lines = {}
      end

      # The file's lines as valid UTF-8 without line ends, or nil when it is missing, too large or not Ruby.
      def lines(path)
        @lines.fetch(path) { @lines[path] = candidates(path).lazy.filter_map { |file| read(file) }.first }
      end

      private

      def candidates(path)
        return [] if path.empty? || path.bytesize > MAX_PATH_BYTES || path.b.include?("\0")

        directory = @directory
        directory ? [*tails(path).map { |tail| File.join(directory, tail) }, path] : [path]
      end

      # Longest first. A library's bare file name is left out: it would match an unrelated file of the application.
      def tails(path)
        parts = path.scrub.split("/").reject(&:empty?).reverse.take_while { |part| part != ".." }.reverse
        shortest = Origin.of_path(path) == :app ? 1 : 2
        parts.size.downto(shortest).map { |count| parts.last(count).join("/") }
      end

      def read(path)
        real = File.realpath(path)
        return unless File.file?(real) && File.size(real) <= MAX_BYTES && ruby?(real)

        File.read(real, mode: "rb:BOM|UTF-8:UTF-8").scrub.lines(chomp: true)
      rescue SystemCallError
        nil
      end

      def ruby?(path)
        RUBY_NAME.match?(File.basename(path).b) || RUBY_SHEBANG.match?(File.binread(path, SHEBANG_BYTES))
      end
    end
  end
end
