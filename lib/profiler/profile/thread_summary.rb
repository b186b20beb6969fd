# frozen_string_literal: true

require_relative "labels"
require_relative "record"

module Profiler
  class Profile
    # Where one thread's time went. A time that the profile did not measure is nil.
    # `cpu_wait_ns` is the part of `blocked_ns` in which the thread only lacked a core.
    class ThreadSummary
      include Record

      attr_reader :id, :pid, :name, :cpu_ns, :wall_ns, :gc_ns, :gvl_wait_ns, :blocked_ns, :cpu_wait_ns

      # `samples` are all of one thread; `clocks` says which of :cpu and :wall they measure.
      def initialize(samples, clocks, comments)
        @id = latest(samples, Labels::THREAD_ID)
        @pid = latest(samples, Labels::PID)
        @name = latest(samples, Labels::THREAD_NAME)&.to_s
        @cpu_ns = total(samples, :cpu) if clocks.include?(:cpu)
        @gc_ns = total(samples, clocks.include?(:wall) ? :wall : :cpu, "gc")
        add_wall_times(samples) if clocks.include?(:wall)
        @gc_ns = nil if comments.include?("not measured: gc")
        @gvl_wait_ns = nil if comments.include?("not measured: waiting for gvl")
        freeze
      end

      def to_h = { id:, pid:, name:, cpu_ns:, wall_ns:, gc_ns:, gvl_wait_ns:, blocked_ns:, cpu_wait_ns: }

      private

      def add_wall_times(samples)
        @wall_ns = total(samples, :wall)
        @gvl_wait_ns = total(samples, :wall, "waiting for gvl")
        cpu_wait_ns = total(samples, :wall, "waiting for cpu")
        @cpu_wait_ns = cpu_wait_ns
        @blocked_ns = total(samples, :wall, "blocked") + cpu_wait_ns
      end

      def latest(samples, key) = samples.filter_map { |sample| sample.labels[key] }.last

      def total(samples, clock, state = nil)
        samples.sum { |sample| state.nil? || sample.labels[Labels::STATE] == state ? sample.values.fetch(clock, 0) : 0 }
      end
    end
  end
end
