# frozen_string_literal: true

require "rspec/core"
require "rspec/expectations"
require_relative "../profiler"
require_relative "off/rspec" unless Profiler.available?
return unless Profiler.available?

require_relative "integrations/rspec/be_profiling"
require_relative "integrations/rspec/saved_profile"
require_relative "integrations/rspec/spend_cpu_in"

module Profiler
  # Matchers and helpers, which requiring this file gives to every example.
  module RSpec
    private_constant :BeProfiling, :SavedProfile, :SpendCpuIn

    # expect(Profiler).to be_profiling, or expect(worker).to be_profiling.within(5)
    def be_profiling
      BeProfiling.new
    end

    # expect { work }.to spend_cpu_in("Foo#bar").at_least(50).percent
    def spend_cpu_in(method, **session_options)
      SpendCpuIn.new(method, session_options)
    end

    # Returns the block's Profile. Sampling ends however the block is left.
    def with_profiler(**session_options, &block)
      Profiler.profile(**session_options, &block)
    end

    ::RSpec.configure do |config|
      config.include(self)
      config.add_setting(:profiler_directory, default: File.expand_path("tmp/profiles"))
      # Other values of this key, as in `profile: :admin`, belong to the suite.
      config.around(:example, profile: ->(value) { value == true || value.is_a?(Hash) }) do |example|
        SavedProfile.new(example, ::RSpec.configuration).record
      end
    end
  end
end
