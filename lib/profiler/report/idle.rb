# frozen_string_literal: true

require_relative "application"

module Profiler
  module Report
    # The time in which a thread or fiber only waits for work, as in a pool, a reaper or a reactor. It is found by where
    # the wait is and by what else the thread does, so no library has to be known.
    class Idle
      # A wait under one of these labels is a part of some work.
      WORK = [Labels::ENDPOINT, Labels::SPAN_ID, Labels::STATEMENT, Labels::TEST].freeze
      THREAD = [Labels::PID, Labels::THREAD_ID].freeze
      KEYS = [*WORK, *THREAD, Labels::THREAD_NAME, Labels::STATE].freeze
      PARKED = [States::BLOCKED, States::FIBER_WAIT].freeze
      WAKING = [States::GVL_WAIT, States::CPU_WAIT].freeze

      # Ruby 3.1 can leave a C method without its class.
      TAKES_WORK = /(?:\A|Queue#)(?:pop|deq|dequeue|shift)\z|(?:ConditionVariable|Condition)#wait|(?:\A|#)accept\z/
      WAITS_FOR_EVENTS = /(?:\A|[#.])(?:select|sleep|join|pop|deq|shift|accept|wait|wait2|waitpid2?)\z/
      SLEEPS = /(?:\A|[#.])sleep\z/
      LOOP = /\A(?:Kernel#)?loop\z/
      # A thread that is on a CPU for less of its life than this does next to nothing.
      QUIET_SHARE = 0.01

      # The idle samples, grouped by their thread and by whether they are a fiber's.
      attr_reader :selection

      def initialize(all, application)
        @all = all
        @application = application
        @threads = all.profile.threads.to_h { |thread| [[thread.pid, thread.id], thread] }
        @serving = threads_of(all.where(Labels::ENDPOINT, &:any?))
        waits = all.having(:wall).group_by(*KEYS) { |labels| labels if candidate?(labels) }
        @looping = threads_of(waits.group_by_site(->(frame) { LOOP.match?(frame.name) }, &:frame))
        @selection = idle_among(waits)
      end

      def include?(sample)
        frames = sample.frames
        at = frames.index { |frame| @application.call(frame) }
        candidate?(sample.labels) &&
          idle_at?(sample.labels, at && frames[at], (frames[at - 1] if at&.positive?), frames.first)
      end

      def thread_wait_ns(thread) = wait_ns.fetch([[thread.pid, thread.id], false], 0)

      # Whether the thread does nothing else.
      def thread?(thread)
        idle_ns = thread_wait_ns(thread)
        idle_ns.positive? && idle_ns >= (1 - QUIET_SHARE) * thread.wall_ns.to_i && thread.fiber_wait_ns.to_i.zero? &&
          !@serving.key?([thread.pid, thread.id])
      end

      # Fibers have no ids, so their number is the mean of how many waited at once.
      def to_h
        fibers, threads = wait_ns.partition { |key, _| key.last }
        fiber_wait_ns = fibers.sum(&:last)
        { threads: threads.size, wall_ns: threads.sum(&:last), fiber_wait_ns:,
          fibers: fiber_wait_ns.fdiv([@all.profile.duration_ns, 1].max).round }
      end

      private

      def idle_among(waits)
        waits.group_by_site(@application, leaves: true) do |site|
          labels = site.group
          [Labels.thread_key(labels), fiber?(labels)] if idle_at?(labels, site.frame, site.callee, site.leaf)
        end
      end

      def wait_ns = @wait_ns ||= selection.sums.transform_values { |sums| sums[:wall] }
      def threads_of(some) = some.group_by(*THREAD) { |labels| Labels.thread_key(labels) }.sums
      def fiber?(labels) = labels[Labels::STATE] == States::FIBER_WAIT

      def candidate?(labels)
        labels.key?(Labels::THREAD_ID) && (PARKED + WAKING).include?(labels[Labels::STATE].to_s) &&
          WORK.none? { |key| labels.key?(key) }
      end

      # A thread that wakes from an idle wait is still idle until it runs.
      def idle_at?(labels, frame, callee, leaf)
        return false if leaf.nil? || (Origin.of(leaf) == :marker && leaf.name != "(hidden)")

        for_events = WAITS_FOR_EVENTS.match?(leaf.name)
        return false unless for_events || PARKED.include?(labels[Labels::STATE].to_s)

        frame ? idle_in_application?(labels, callee&.name.to_s, for_events) : idle_in_library?(labels, for_events)
      end

      # The main thread of a tool is the program itself, and a library's thread may be doing I/O for the program.
      def idle_in_library?(labels, for_events)
        return true if @serving.any? || fiber?(labels) || reactor?(labels)
        return works_elsewhere? if main?(labels)

        for_events || quiet?(labels)
      end

      def idle_in_application?(labels, call, for_events)
        return TAKES_WORK.match?(call) if fiber?(labels)
        return true if for_events && (reactor?(labels) || host?(labels))

        !main?(labels) && (TAKES_WORK.match?(call) || reaper?(labels, call))
      end

      # The main thread of a server whose other threads serve.
      def host?(labels) = @serving.any? && main?(labels) && !@serving.key?(Labels.thread_key(labels))
      def reaper?(labels, call) = SLEEPS.match?(call) && quiet?(labels) && @looping.key?(Labels.thread_key(labels))
      def main?(labels) = labels[Labels::THREAD_NAME] == "main"
      def summary(labels) = @threads.fetch(Labels.thread_key(labels))
      def reactor?(labels) = summary(labels).fiber_wait_ns.to_i.positive?

      def quiet?(labels)
        thread = summary(labels)
        thread.blocked_ns.to_i + thread.gvl_wait_ns.to_i >= (1 - QUIET_SHARE) * thread.wall_ns.to_i
      end

      def works_elsewhere?
        return @works_elsewhere if defined?(@works_elsewhere)

        others = @all.having(:wall).where(Labels::THREAD_NAME) { |labels| !main?(labels) }
        @works_elsewhere = others.sites(@application).any?(&:frame)
      end
    end
  end
end
