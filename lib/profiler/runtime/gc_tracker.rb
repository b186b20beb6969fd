# frozen_string_literal: true

require_relative "../base/native"
require_relative "gc_hook_guard"

module Profiler
  # Measures the garbage collector's pauses exactly, with or without the sampler.
  module GCTracker
    # What the garbage collector did during one GCTracker.track block.
    # A pause stops every thread, so the first five members count all pauses. The `own_` members count those that
    # the tracking fiber set off.
    Report = Struct.new(:pauses, :total_pause_ns, :longest_pause_ns, :minor_collections, :major_collections,
                        :own_pauses, :own_pause_ns)

    class << self
      # True if the tracker is enabled afterwards.
      def enable
        GCHookGuard.install
        Native::GCTracker.enable
      end

      # True if the tracker is disabled afterwards. Open records stop counting, and can still be ended.
      def disable = Native::GCTracker.disable

      def enabled? = Native::GCTracker.enabled?

      # Opens a record on this fiber, inside any that is open. False, with no record, while disabled.
      def start_record = Native::GCTracker.start_record

      # Ends this fiber's innermost record and returns `[pauses, nanoseconds]`, or nil if none is open.
      def end_record = Native::GCTracker.end_record

      # Runs the block and returns a Report, whether or not the tracker is enabled.
      # Returns nil where a GC hook would crash this Ruby (see GCHookGuard).
      def track(&)
        raise ArgumentError, "GCTracker.track needs a block" unless block_given?

        GCHookGuard.install
        members = Native::GCTracker.measure(&)
        members && Report.new(*members).freeze
      end
    end
  end
end
