# frozen_string_literal: true

require "rspec/core"
require "rspec/expectations"
require_relative "../profiler"
require_relative "off/rspec" unless Profiler.available?
return unless Profiler.available?

require_relative "integrations/rspec/hook_labels"
require_relative "integrations/rspec/saved_profile"
require_relative "integrations/testing/be_profiling"
require_relative "integrations/testing/spend_cpu_in"

module Profiler
  # Matchers and helpers. Requiring this file adds them to every example.
  module RSpec
    private_constant :HookLabels, :SavedProfile

    HookLabels.install

    [Testing::BeProfiling, Testing::SpendCpuIn].each { |matcher| matcher.include(::RSpec::Matchers::Composable) }

    # expect(Profiler).to be_profiling, or expect(worker).to be_profiling.within(5)
    def be_profiling
      Testing::BeProfiling.new
    end

    # expect { work }.to spend_cpu_in("Foo#bar").at_least(50).percent
    def spend_cpu_in(method, **session_options)
      Testing::SpendCpuIn.new(method, session_options)
    end

    # Returns the block's Profile. Sampling stops even if the block raises.
    def with_profiler(**session_options, &block)
      Profiler.profile(**session_options, &block)
    end

    ::RSpec.configure do |config|
      config.include(self)
      config.add_setting(:profiler_directory, default: File.expand_path("tmp/profiles"))
      config.backtrace_exclusion_patterns << %r{/lib/profiler/(?:rspec|integrations/\w+/(?:testing|hook_labels))\.rb}
      config.around(:example) do |example|
        metadata = example.metadata
        # A one-line example has no description until it has run.
        line = " (line #{metadata[:line_number]})" if metadata[:description].empty?
        Testing.label("#{metadata[:full_description].strip}#{line}", metadata[:rerun_file_path]) { example.run }
      end
      # Other values of this key, as in `profile: :admin`, are the suite's own metadata, so we ignore them.
      config.around(:example, profile: ->(value) { value == true || value.is_a?(Hash) }) do |example|
        SavedProfile.new(example, ::RSpec.configuration).record
      end
    end
  end
end
