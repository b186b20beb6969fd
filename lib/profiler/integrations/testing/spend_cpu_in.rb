# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "testing"

module Profiler
  module Testing
    # Profiles a block, and checks what share of its CPU time went to a method and to all that the method calls.
    class SpendCpuIn
      # The blocks of a test are short, and need all the samples they can get.
      # A scheduler's other fibers are not the block's work.
      SESSION_OPTIONS = { time_mode: :cpu, interval_ms: 1, fibers: :current }.freeze
      HOTTEST_SHOWN = 8

      def initialize(method, session_options)
        unless method.is_a?(String) || method.is_a?(Regexp)
          raise ArgumentError, "spend_cpu_in takes a name such as \"Foo#bar\" or a Regexp, not #{method.inspect}"
        end
        raise ArgumentError, "spend_cpu_in cannot do with time_mode: :wall" if session_options[:time_mode] == :wall

        @method = method
        @session_options = SESSION_OPTIONS.merge(session_options)
        @whole = 1
      end

      # A share from 0 to 1, unless #percent follows.
      def at_least(amount)
        @amount = amount
        self
      end

      def percent
        @whole = 100
        self
      end

      def matches?(block)
        minimum = minimum_share
        raise ArgumentError, "spend_cpu_in needs a block: expect { ... }" unless block.is_a?(Proc)

        profile = Profiler.profile(**@session_options) { block.call } or raise Error, "no profile was made"
        # Thread 0 stands for the threads that Ruby does not know, such as the profiler's own.
        @samples = profile.samples.reject { |sample| sample.labels[Labels::THREAD_ID].eql?(0) }
        share.positive? && share >= minimum
      end

      def supports_block_expectations? = true

      def supports_value_expectations? = false

      def description
        "spend #{"at least #{percentage(minimum_share)} of its " if @amount}CPU time in #{@method.inspect}"
      end

      def failure_message = "expected the block to #{description}, but #{findings}"

      def failure_message_when_negated = "expected the block not to #{description}, but #{findings}"

      private

      def minimum_share
        amount = @amount or return 0.0
        return Float(amount) / @whole if amount.is_a?(Numeric) && (0..@whole).cover?(amount)

        raise ArgumentError, "write at_least(0.3) or at_least(30).percent; #{amount.inspect} is out of range"
      end

      def share
        inside = @samples.select { |sample| sample.frames.any? { |frame| wanted?(frame.name) } }
        cpu_ns(inside).fdiv([cpu_ns(@samples), 1].max)
      end

      def wanted?(name)
        method = @method
        FrameName.all_of(name).any? { |each| method.is_a?(Regexp) ? method.match?(each) : method == each }
      end

      def cpu_ns(samples) = samples.sum { |sample| sample.values.fetch(:cpu) }

      def findings
        total = cpu_ns(@samples)
        return "no CPU time was sampled. Give the block at least 50 ms of work." if total.zero?

        lines = hottest.map { |name, time| "#{percentage(time.fdiv(total)).rjust(8)}  #{name}" }
        ["it spent #{percentage(share)} of #{(total / 1e6).round(1)} ms there. Hottest by own time:", *lines].join("\n")
      end

      def hottest
        @samples.group_by { |sample| sample.frames.first&.name }.transform_values { |samples| cpu_ns(samples) }
                .max_by(HOTTEST_SHOWN) { |_, time| time }
      end

      def percentage(share) = "#{(share * 100).round(1)}%"
    end
  end
end
