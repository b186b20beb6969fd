# frozen_string_literal: true

require_relative "../../base/check"
require_relative "../../base/deadline"
require_relative "testing"

module Profiler
  module Testing
    # Waits briefly for Profiler, or a worker, to be sampling (or, negated, to have stopped).
    class BeProfiling
      def initialize
        @seconds = 1.0
      end

      def within(seconds)
        @seconds = Check.seconds(:within, seconds, min: 0)
        self
      end

      def matches?(actual)
        settles?(actual) { actual.running? || failure }
        actual.running?
      end

      def does_not_match?(actual) # rubocop:disable Naming/PredicatePrefix -- RSpec's name
        settles?(actual) { !actual.running? }
      end

      def description = "be profiling"

      def failure_message = "expected #{@actual.inspect} to be profiling, but #{reason}\n#{stats}"

      def failure_message_when_negated
        "expected #{@actual.inspect} not to be profiling, but it still was after #{@seconds} s\n#{stats}"
      end

      private

      def settles?(actual, &)
        unless actual.respond_to?(:running?) && actual.respond_to?(:stats)
          raise ArgumentError, "be_profiling takes Profiler or a Profiler::Worker, not #{actual.inspect}"
        end

        @actual = actual
        Deadline.new(@seconds).met?(&)
      end

      def failure
        actual = @actual
        actual.failure if actual.is_a?(Worker)
      end

      def reason
        error = failure
        return "it failed: #{error.message} (#{error.class})" if error

        state = @actual.is_a?(Worker) ? "it was stopped or never started" : "no session or worker is running"
        "#{state} (waited #{@seconds} s)"
      end

      def stats = ["stats:", *@actual.stats.map { |name, value| "  #{name}: #{value.inspect}" }].join("\n")
    end
  end
end
