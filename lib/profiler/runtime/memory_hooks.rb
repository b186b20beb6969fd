# frozen_string_literal: true

require_relative "../base/log"
require_relative "gc_hook_guard"

module Profiler
  # Checks that the hooks behind `allocations:` and `heap:` are safe on this Ruby, and reports when they are not.
  module MemoryHooks
    OPTIONS = %i[allocations heap].freeze
    ALWAYS_CRASH = RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

    HOOK_BUG = "Ruby #{RUBY_VERSION} crashes with an allocation hook (Ruby bug 19482, fixed in 3.2.3)".freeze
    RACTOR_BUG = "Ruby can crash when an allocation hook meets a Ractor"
    UNSEEN_FREES = "the live heap started afresh, because Ruby freed objects without telling us, " \
                   "as it does around Ractors"

    def self.used_by?(options) = OPTIONS.any? { |name| options[name] }

    # Returns the options to switch off because they are unsafe. Unless `lenient`, it raises ArgumentError instead.
    def self.overrides(options, lenient:)
      asked = OPTIONS.select { |name| options[name] }
      reason = refusal if asked.any?
      return {} unless reason

      names = asked.join(" and ")
      raise ArgumentError, "#{names} cannot be profiled: #{reason}" unless lenient

      Log.once(reason, "going on without #{names}: #{reason}")
      asked.to_h { |name| [name, false] }
    end

    def self.report_trouble
      if Native::MemoryHooks.cut_short?
        Log.once(:memory_hooks_retired, "allocations are no longer sampled: #{RACTOR_BUG}")
      elsif Native::MemoryHooks.heap_restarted?
        Log.once(:heap_restarted, UNSEEN_FREES)
      end
    end

    def self.refusal
      return HOOK_BUG if ALWAYS_CRASH

      RACTOR_BUG if Native::MemoryHooks.retired? || Ractor.count > 1
    end
    private_class_method :refusal
  end
  private_constant :MemoryHooks
end
