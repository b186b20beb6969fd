# frozen_string_literal: true

require_relative "core_hooks"

module Profiler
  # Removes unsafe VM hooks for good before the first Ractor starts. With an allocation hook, Ruby 3.4.8 frees live
  # objects while Ractors collect, so that hook is removed on every Ruby. Before 3.1.4 and 3.2.3, a GC hook that fires
  # in a starting Ractor crashes too (Ruby bug 18464).
  module GCHookGuard
    GC_HOOK_CRASHES = RUBY_VERSION.match?(/\A3\.(1\.[0-3]|2\.[0-2])\z/)

    CoreHooks.before_ractor { remove_hooks }

    # Call before adding a GC hook, or with `allocations` an allocation hook.
    def self.install(allocations: false)
      remove_hooks if (GC_HOOK_CRASHES || allocations) && CoreHooks.patch_ractor_new && Ractor.count > 1
    end

    def self.remove_hooks = Native::MemoryHooks.retire(GC_HOOK_CRASHES)
  end
  private_constant :GCHookGuard
end
