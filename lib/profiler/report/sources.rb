# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # Reads the source files of a profile. A profile can name any path, and the text ends up in pages that people share,
    # so only Ruby source files are returned.
    class Sources
      MAX_BYTES = 2 * 1024 * 1024
      MAX_PATH_BYTES = 4096
      RUBY_NAME = /\.(?:rb|rbw|rake|ru|gemspec|thor|jbuilder|builder|haml|slim|html\.erb)\z|\A(?:Rakefile|Gemfile)\z/i
      RUBY_SHEBANG = /\A#![^\n]*\bruby/
      SHEBANG_BYTES = 128
      # Ruby looks for an encoding comment on the first line, or on the second after a shebang.
      MAGIC_COMMENT = /\A(?:#!.*\n)?[ \t]*(?:<%)?#.*?coding\s*[:=]\s*([\w.-]+?)(?:-(?:unix|dos|mac))?(?![\w.-])/i
      INVALID_BYTES = "\uFFFD"

      def initialize(source_directory: nil)
        @directory = source_directory && Real::File.expand_path(source_directory)
        @files = {}
        @lines = {}
      end

      # Returns the file's lines as valid UTF-8 without line ends, or nil if it is missing, too large or not Ruby.
      def lines(path)
        @lines.fetch(path) { @lines[path] = reading(path) { decode(Real::File.binread(_1)).lines(chomp: true) } }
      end

      def modified_at(path) = reading(path) { |file| Real::File.mtime(file) }

      private

      def reading(path)
        file = @files.fetch(path) { @files[path] = candidates(path).lazy.filter_map { |each| source(each) }.first }
        yield file if file
      rescue SystemCallError
        nil
      end

      def candidates(path)
        return [] if path.empty? || path.bytesize > MAX_PATH_BYTES || path.b.include?("\0")

        directory = @directory
        directory ? [*tails(path).map { |tail| Real::File.join(directory, tail) }, path] : [path]
      end

      # Returns the path's suffixes, longest first. A library's bare file name is left out, because it could match an
      # unrelated file of the application.
      def tails(path)
        parts = path.scrub.split("/").reject(&:empty?).reverse.take_while { |part| part != ".." }.reverse
        shortest = Origin.of_path(path) == :app ? 1 : 2
        parts.size.downto(shortest).map { |count| parts.last(count).join("/") }
      end

      def source(path)
        real = Real::File.realpath(on_disk(path))
        real if Real::File.file?(real) && Real::File.size(real) <= MAX_BYTES && ruby?(real)
      rescue SystemCallError
        nil
      end

      # A profile holds only UTF-8, so a file name in another encoding has lost bytes. We find the file if
      # exactly one name fits.
      def on_disk(path)
        return path if !path.valid_encoding? || !path.include?(INVALID_BYTES) || Real::File.exist?(path)

        directory, name = Real::File.split(path)
        directory = on_disk(directory)
        fitting = Real::Dir.children(directory, encoding: Encoding::UTF_8).select do |child|
          child.scrub.squeeze(INVALID_BYTES) == name.squeeze(INVALID_BYTES)
        end
        fitting.one? ? Real::File.join(directory, fitting.fetch(0)) : path
      end

      def decode(bytes)
        text = String.new(bytes, encoding: bytes[MAGIC_COMMENT, 1] || Encoding::UTF_8)
        text.force_encoding(Encoding::UTF_8) if text.encoding == Encoding::BINARY || !text.encoding.ascii_compatible?
        text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub.delete_prefix("\uFEFF")
      rescue ArgumentError, EncodingError # Ruby does not know the encoding, or cannot convert it to UTF-8.
        String.new(bytes, encoding: Encoding::UTF_8).scrub
      end

      def ruby?(path)
        RUBY_NAME.match?(Real::File.basename(path).b) || RUBY_SHEBANG.match?(Real::File.binread(path, SHEBANG_BYTES))
      end
    end
  end
end
