# frozen_string_literal: true

module Profiler
  # Skips the tests that need a profile, which could neither pass nor fail.
  module Minitest
    %i[assert_spends_cpu_in refute_spends_cpu_in assert_profiling refute_profiling with_profiler].each do |name|
      define_method(name) { |*| skip "profiling is off: #{Profiler.unavailable_reason}" }
    end

    ::Minitest::Test.include(self)
  end
end
