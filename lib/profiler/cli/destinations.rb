# frozen_string_literal: true

require_relative "status"

module Profiler
  class CLI
    # The files that -o and --format name.
    class Destinations
      FORMATS = Formats::NAMES.map(&:name).freeze
      STANDARD_OUTPUT = "-"

      attr_reader :paths, :format

      def initialize
        @paths = []
        @format = nil
      end

      def declare(parser, description)
        parser.on("-o", "--output FILE", description, "Repeat it for several. The extension picks the format;",
                  "for standard output, give -") do |path|
          @paths << String.new(path, encoding: Encoding::UTF_8)
        end
        parser.on("--format NAME", FORMATS.join(", ")) { |name| @format = named(name.downcase) }
      end

      # Each path with its output, checked at once so that no work is done for a file that cannot be written.
      def open(default = nil)
        (paths.empty? ? [default].compact : paths).to_h { |path| [path, output(path)] }
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      private

      def output(path) = Output.new(path == STANDARD_OUTPUT ? $stdout : path, format)

      def named(name)
        raise OptionParser::InvalidArgument, "#{name} (use #{FORMATS.join(", ")})" unless FORMATS.include?(name)

        name.to_sym
      end
    end
  end
end
