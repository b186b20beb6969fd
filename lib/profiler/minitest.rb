# frozen_string_literal: true

require "minitest"
require_relative "../profiler"
require_relative "off/minitest" unless Profiler.available?
return unless Profiler.available?

require_relative "integrations/testing/be_profiling"
require_relative "integrations/testing/spend_cpu_in"

module Profiler
  # Assertions and a helper, which requiring this file gives to every test.
  module Minitest
    # assert_spends_cpu_in("Foo#bar", at_least: 0.5) { work }
    def assert_spends_cpu_in(method, at_least: nil, **session_options, &block)
      check = Testing::SpendCpuIn.new(method, session_options).at_least(at_least)
      assert(check.matches?(block), -> { check.failure_message })
    end

    def refute_spends_cpu_in(method, at_least: nil, **session_options, &block)
      check = Testing::SpendCpuIn.new(method, session_options).at_least(at_least)
      assert(!check.matches?(block), -> { check.failure_message_when_negated })
    end

    # Takes Profiler or a worker, and waits for it for `within` seconds.
    def assert_profiling(subject = Profiler, within: 1)
      check = Testing::BeProfiling.new.within(within)
      assert(check.matches?(subject), -> { check.failure_message })
    end

    def refute_profiling(subject = Profiler, within: 1)
      check = Testing::BeProfiling.new.within(within)
      assert(check.does_not_match?(subject), -> { check.failure_message_when_negated })
    end

    # Returns the block's Profile. Sampling ends however the block is left.
    def with_profiler(**session_options, &block)
      Profiler.profile(**session_options, &block)
    end

    # Prepended to Minitest::Test, so that the labels also cover setup and teardown.
    module TestLabels
      def run
        file, = self.class.instance_method(name).source_location if self.class.method_defined?(name)
        Testing.label("#{self.class.name}##{name}", file.to_s.delete_prefix(ROOT)) { super() }
      end
    end
    ROOT = File.join(Dir.pwd, "").freeze
    private_constant :TestLabels, :ROOT

    ::Minitest::Test.include(self).prepend(TestLabels)
  end
end
