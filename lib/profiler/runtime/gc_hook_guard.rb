# frozen_string_literal: true

require_relative "../base/native"

module Profiler
  # Takes hooks off for good before the first Ractor starts. With an allocation hook, Ruby 3.4.8 frees live objects
  # while Ractors collect, so that one comes off on every Ruby. Before 3.1.4 and 3.2.3, a GC hook that fires in a
  # starting Ractor crashes too (Ruby bug 18464).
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
    def self.install(allocations: false)
      return if !(NEEDED || allocations) || Ractor.is_a?(BeforeRactor)

      Ractor.singleton_class.prepend(BeforeRactor)
      retire_hook if Ractor.count > 1
    end

    def self.retire_hook
      Native::MemoryHooks.retire(NEEDED)
    end
  end
  private_constant :GCHookGuard
end
