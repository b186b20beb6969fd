# frozen_string_literal: true

require_relative "application"
require_relative "idle/shared_waits"
require_relative "idle/waits_for_work"

module Profiler
  module Report
    # Finds the waits that do not explain why a program is slow: waits for work, and waits for another thread whose own
    # time is already counted.
    class Idle
      KEYS = Wait::KEYS
      WORK = Wait::WORK
      THREAD = [Labels::PID, Labels::THREAD_ID].freeze
      FOR_WORK = "waiting for work"
      SHARED = "counted in another thread"

      class << self
        # Returns the idle samples, grouped by their reason.
        def find(all, application)
          waits = Wait.all(all, application)
          work = WaitsForWork.new(all, application, waits)
          reasons = waiters(all, waits.sums.keys)
          waits.sums.each_key { |wait| reasons[wait] = FOR_WORK if work.include?(wait) }
          rest = waits.regroup_by { |wait| wait unless reasons.key?(wait) }
          shared = SharedWaits.new(all - (waits - rest), application, rest)
          waits.regroup_by { |wait| reasons[wait] || (SHARED if shared.include?(wait)) }
        end

        def serving(all) = all.where(Labels::ENDPOINT, &:any?).group_by(*THREAD) { Labels.thread_key(_1) }.sums
        def time_by_thread(waits) = waits.group_by(&:thread).transform_values { |own| own.sum(&:time_ns) }

        private

        # Finds the threads in which Process.detach, and so Open3, waits for a child. They never have a stack.
        def waiters(all, waits)
          stackless = waits.select(&:blocked_without_stack?)
          return {} if stackless.empty?

          running = with_stacks(all)
          joining = waits.select(&:join?).group_by(&:pid)
          waiters = stackless.reject { |wait| running.key?(wait.thread) }
          waiters.to_h { |wait| [wait, joining.key?(wait.pid) ? SHARED : FOR_WORK] }
        end

        def with_stacks(all)
          threads = all.group_by(*THREAD) { Labels.thread_key(_1) }
          threads.group_by_site(->(frame) { Origin.of(frame) != :marker }) { _1.group if _1.frame }.sums
        end
      end

      # The idle samples, grouped by their reason.
      attr_reader :selection

      def initialize(all, selection)
        @all = all
        @times = {}
        @selection = selection
      end

      # Whether the thread is idle nearly all of the time.
      def thread?(thread)
        key = [thread.pid, thread.id]
        idle_ns = [FOR_WORK, SHARED].sum { |reason| times(reason, fibers: false).fetch(key, 0) }
        idle_ns.positive? && idle_ns >= (1 - WaitsForWork::QUIET_SHARE) * thread.wall_ns.to_i &&
          thread.fiber_wait_ns.to_i.zero? && !(@serving ||= Idle.serving(@all)).key?(key)
      end

      # Fibers have no ids, so `fibers` is the mean number that waited at once.
      def to_h
        threads = times(FOR_WORK, fibers: false)
        shared = times(SHARED, fibers: false)
        fiber_wait_ns = times(FOR_WORK, fibers: true).values.sum
        { threads: threads.size, wall_ns: threads.values.sum, fiber_wait_ns:,
          fibers: fiber_wait_ns.fdiv([@all.profile.duration_ns, 1].max).round,
          shared_threads: shared.size, shared_ns: shared.values.sum }
      end

      private

      def times(reason, fibers:)
        @times[[reason, fibers]] ||= begin
          own = selection.regroup_by { |each| each == reason }.group_by(*THREAD, Labels::STATE) do |labels|
            Labels.thread_key(labels) if fibers == (labels[Labels::STATE] == States::FIBER_WAIT)
          end
          own.sums.transform_values { |sums| sums[:wall] }
        end
      end
    end
  end
end
