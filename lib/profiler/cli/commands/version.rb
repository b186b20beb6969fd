# frozen_string_literal: true

require_relative "../command"

module Profiler
  class CLI
    # `profiler version`
    class Version < Command
      def purpose = "Print the version"

      private

      def usage = "version"
      def declare(_parser) = nil

      def perform(operands)
        raise UsageError, "version takes no arguments" unless operands.empty?

        @console.print("profiler #{VERSION}\n")
        SUCCESS
      end
    end
  end
end
