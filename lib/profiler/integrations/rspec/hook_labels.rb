# frozen_string_literal: true

require_relative "../testing/testing"

module Profiler
  module RSpec
    # Labels the hooks that run outside any example as tests of their own. RSpec has no `around` for them.
    module HookLabels
      # Prepended to the example groups' class methods.
      module Group
        def run_before_context_hooks(*_arguments) = HookLabels.in_group(self, "before") { super }
        def run_after_context_hooks(*_arguments) = HookLabels.in_group(self, "after") { super }
      end

      # Prepended to the configuration.
      module Suite
        private

        def run_suite_hooks(description, *_hooks)
          Testing.label(description.to_s[/\w+\(:suite\)/] || "suite hook", "") { super }
        end
      end

      # RSpec also runs context hooks for each example, on its singleton class. They then count as part of that example.
      def self.in_group(group, position, &)
        return yield if group.singleton_class?

        metadata = group.metadata
        Testing.label("#{metadata[:full_description].strip} #{position}(:context)", metadata[:rerun_file_path], &)
      end

      def self.install
        ::RSpec::Core::ExampleGroup.singleton_class.prepend(Group)
        ::RSpec::Core::Configuration.prepend(Suite)
      end
    end
  end
end
