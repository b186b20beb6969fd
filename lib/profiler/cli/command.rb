# frozen_string_literal: true

require_relative "status"

module Profiler
  class CLI
    # What the commands share. Each one gives `purpose`, `usage`, `declare(parser)` and `perform(operands)`.
    class Command
      def initialize(console)
        @console = console
        @help = false
      end

      # Returns the exit status.
      def call(arguments)
        parser = OptionParser.new("Usage: profiler #{usage}\n\n#{purpose}.\n\n", 30, "  ")
        parser.base.long.clear # OptionParser's own --version knows nothing of ours.
        declare(parser)
        parser.separator("")
        parser.on("-h", "--help", "Show this help") { @help = true }
        operands = parse(parser, arguments.map(&:b))
        return perform(operands.map { |operand| text(operand) }) unless @help

        @console.print(parser.help)
        SUCCESS
      end

      private

      def parse(parser, arguments) = parser.permute(arguments)

      # Arguments are parsed as bytes, since a file name need not be valid in the locale's encoding.
      def text(argument) = String.new(argument, encoding: Encoding::UTF_8)

      def declare_limit(parser, description)
        parser.on("-n", "--limit N", OptionParser::DecimalInteger, "#{description} (default #{@limit})") do |limit|
          @limit = number_at_least(1, limit)
        end
      end

      def number_at_least(minimum, value)
        raise OptionParser::InvalidArgument, "#{value} (the least is #{minimum})" if value < minimum

        value
      end
    end
  end
end
