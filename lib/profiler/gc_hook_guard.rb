# frozen_string_literal: true

require_relative "native"

module Profiler
  # Before 3.1.4 and 3.2.3, Ruby crashes when a GC hook fires in a Ractor that is starting (Ruby bug 18464).
  # On those releases, this takes our GC and allocation hooks off for good before the first Ractor starts.
  module GCHookGuard
    NEEDED = RUBY_VERSION.match?(/\A3\.(1\.[0-3]|2\.[0-2])\z/)

    # Prepended to Ractor's singleton class.
    module BeforeRactor
      def new(...)
        GCHookGuard.retire_hook if Ractor.current == Ractor.main
        super
      end
    end

    # Call before acquiring the hook.
    def self.install
      return if !NEEDED || Ractor.is_a?(BeforeRactor)

      Ractor.singleton_class.prepend(BeforeRactor)
      retire_hook if Ractor.count > 1
    end

    def self.retire_hook
      Native::MemoryHooks.retire
    end
  end
  private_constant :GCHookGuard
end
