# frozen_string_literal: true

require_relative "labels"
require_relative "record"

module Profiler
  class Profile
    # Where one thread's time went. A time that the profile did not measure is nil.
    # `cpu_wait_ns` is the part of `blocked_ns` in which the thread only lacked a core.
    # `fiber_wait_ns` sums the waits of its fibers. They overlap, so they are no part of `wall_ns`.
    class ThreadSummary
      include Record

      attr_reader :id, :pid, :name, :cpu_ns, :wall_ns, :gc_ns, :gvl_wait_ns, :blocked_ns, :cpu_wait_ns, :fiber_wait_ns

      # One summary for each thread that the samples name.
      def self.all(samples, sample_types, comments)
        clocks = sample_types.select { |type| type.unit == "nanoseconds" }.map(&:name)
        samples.group_by { |sample| Labels.thread_key(sample.labels) }
               .filter_map { |(_pid, id), group| new(group, clocks, comments) if id }.freeze
      end

      # `samples` are all of one thread; `clocks` says which of :cpu and :wall they measure.
      def initialize(samples, clocks, comments)
        @id = latest(samples, Labels::THREAD_ID)
        @pid = latest(samples, Labels::PID)
        @name = latest(samples, Labels::THREAD_NAME)&.to_s
        @cpu_ns = total(samples, :cpu) if clocks.include?(:cpu)
        @gc_ns = total(samples, clocks.include?(:wall) ? :wall : :cpu, States::GC)
        add_wall_times(samples) if clocks.include?(:wall)
        @gc_ns = nil if comments.include?("not measured: #{States::GC}")
        @gvl_wait_ns = nil if comments.include?("not measured: #{States::GVL_WAIT}")
        freeze
      end

      def to_h
        times = { id:, pid:, name:, cpu_ns:, wall_ns:, gc_ns:, gvl_wait_ns:, blocked_ns:, cpu_wait_ns: }
        fiber_wait_ns&.positive? ? { **times, fiber_wait_ns: } : times
      end

      private

      def add_wall_times(samples)
        fiber_wait_ns = total(samples, :wall, States::FIBER_WAIT)
        @fiber_wait_ns = fiber_wait_ns
        @wall_ns = total(samples, :wall) - fiber_wait_ns
        @gvl_wait_ns = total(samples, :wall, States::GVL_WAIT)
        cpu_wait_ns = total(samples, :wall, States::CPU_WAIT)
        @cpu_wait_ns = cpu_wait_ns
        @blocked_ns = total(samples, :wall, States::BLOCKED) + cpu_wait_ns
      end

      def latest(samples, key) = samples.filter_map { |sample| sample.labels[key] }.last

      def total(samples, clock, state = nil)
        samples.sum { |sample| state.nil? || sample.labels[Labels::STATE] == state ? sample.values.fetch(clock, 0) : 0 }
      end
    end
  end
end
