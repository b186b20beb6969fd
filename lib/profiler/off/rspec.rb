# frozen_string_literal: true

module Profiler
  # Skips the examples that need a profile, which could neither pass nor fail.
  module RSpec
    %i[be_profiling spend_cpu_in with_profiler].each do |name|
      define_method(name) { |*| skip "profiling is off: #{Profiler.unavailable_reason}" }
    end

    ::RSpec.configure do |config|
      config.include(self)
      config.add_setting(:profiler_directory)
    end
  end
end
