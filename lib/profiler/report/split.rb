# frozen_string_literal: true

require_relative "metric"

module Profiler
  module Report
    # Divides the time of requests into CPU, GC and waits. A request's duration is measured, but its samples can add up
    # to more than that. The parts are then scaled down, so that they never exceed the duration.
    class Split
      PARTS = { States::RUNNING => :cpu_ns, States::GC => :gc_ns, States::GVL_WAIT => :gvl_wait_ns,
                States::CPU_WAIT => :cpu_wait_ns, States::BLOCKED => :blocked_ns,
                States::FIBER_WAIT => :blocked_ns }.freeze
      TITLES = { cpu_ns: "CPU", gc_ns: "GC", gvl_wait_ns: "GVL wait", cpu_wait_ns: "CPU wait",
                 blocked_ns: "Blocked" }.freeze
      CPU_PARTS = %i[cpu_ns gc_ns].freeze

      # There is one split for each combination of these labels' values. A block can compute a split's key
      # from them instead.
      def initialize(selection, *keys)
        @profile = selection.profile
        @clock = Metric.clock(@profile)
        groups = selection.having(@clock).group_by(*keys, Labels::STATE) do |labels|
          key = block_given? ? yield(labels) : (labels.values_at(*keys) if keys.all? { labels.key?(_1) })
          [key, PARTS[labels[Labels::STATE]]] if key
        end
        @times = groups.sums.group_by { |key, _| key.first }
                       .transform_values { |parts| parts.to_h { |key, sums| [key.last, sums[@clock]] } }
      end

      def keys = @times.keys
      def sampled_ns(key) = @times[key]&.values&.sum || 0

      # Scales a sampled time down if this key's samples add up to more than `whole_ns`.
      def scale(key, time_ns, whole_ns) = time_ns * whole_ns / [sampled_ns(key), whole_ns, 1].max

      # Returns the mean parts of `count` requests that took `whole_ns` together. A part that was not measured is nil.
      def parts(key, whole_ns, count = 1)
        measured.to_h do |part, known|
          [part, (scale(key, @times.dig(key, part).to_i, whole_ns) / count if known)]
        end
      end

      private

      def measured
        @measured ||= PARTS.to_h do |state, part|
          [part, (@clock == :wall || CPU_PARTS.include?(part)) && !@profile.comments.include?("not measured: #{state}")]
        end
      end
    end
  end
end
