# frozen_string_literal: true

require_relative "wait"

module Profiler
  module Report
    class Idle
      # Finds the idle waits of a thread pool, a reaper or a reactor. It goes by where the wait is and by what else the
      # thread does, so it needs no list of libraries.
      class WaitsForWork
        TAKES_WORK = /(?:\A|Queue#)(?:pop|deq|dequeue|shift)\z|(?:ConditionVariable|Condition)#wait|(?:\A|#)accept\z/
        FOR_EVENTS = /(?:\A|[#.])(?:select|sleep|pop|deq|shift|accept|wait|wait_for_cond)\z/
        FOR_CHILDREN = /(?:\A|\AProcess(?:::Status)?\.)wait(?:2|pid2?)\z|\AProcess(?:::Status)?\.wait\z/
        ON_A_CONDITION = /ConditionVariable#wait|Mutex#sleep|wait_for_cond/
        SLEEPS = /(?:\A|[#.])sleep\z/
        LOOP = /\A(?:Kernel[#.])?loop\z/
        # A thread that is on a CPU for less than this share of its life counts as quiet.
        QUIET_SHARE = 0.01

        # `waits` is grouped by Wait.
        def initialize(all, application, waits)
          @all = all
          @application = application
          @threads = all.profile.threads.to_h { |thread| [[thread.pid, thread.id], thread] }
          @serving = Idle.serving(all)
          @looping = waits.group_by_site(->(frame) { LOOP.match?(frame.name) }) { _1.group.thread if _1.frame }.sums
          @waits = waits.sums.keys
        end

        # A thread that wakes from an idle wait counts as idle until it has the GVL and a CPU.
        def include?(wait)
          return false if wait.in_work? || wait.stackless? || !(wait.parked? || awaits?(wait))

          wait.frame ? in_application?(wait) : in_library?(wait)
        end

        private

        def for_events?(wait) = FOR_EVENTS.match?(wait.leaf) && !FOR_CHILDREN.match?(wait.leaf)
        def awaits?(wait) = for_events?(wait) || wait.join? || FOR_CHILDREN.match?(wait.leaf)
        def reactor?(wait) = @threads.fetch(wait.thread).fiber_wait_ns.to_i.positive?

        # In a command-line tool, the main thread's waits are not idle unless other threads run the application's code.
        def in_library?(wait)
          return true if @serving.any? || wait.fiber? || reactor?(wait)
          return works_elsewhere? && (awaits?(wait) || wait.leaf.end_with?("wait_readable")) if wait.main?

          for_events?(wait) || (quiet?(wait) && !job?(wait))
        end

        def in_application?(wait)
          return TAKES_WORK.match?(wait.call) if wait.fiber?
          return true if awaits?(wait) && (reactor?(wait) || host?(wait))

          !wait.main? && (TAKES_WORK.match?(wait.call) || reaper?(wait))
        end

        # Whether a library's thread that reads from a pipe or a socket is doing the program's work, and is not a
        # listener. It is if the thread belongs to a pool, or if another thread waits for threads meanwhile.
        def job?(wait)
          return true if pools.key?(wait.thread) || joined_in.key?([wait.pid, wait.file])
          return false if @looping.key?(wait.thread) && works_elsewhere?

          own_ns = awaiting.dig(wait.pid, wait.thread).to_i
          2 * ((awaiting[wait.pid]&.values&.sum || 0) - own_ns) >= wait.time_ns
        end

        def pools = @pools ||= @waits.select { |wait| TAKES_WORK.match?(wait.leaf) }.group_by(&:thread)
        def joined_in = @joined_in ||= @waits.select(&:join?).group_by { |wait| [wait.pid, wait.file] }

        def awaiting
          @awaiting ||= @waits.select { _1.for_threads? || (_1.main? && ON_A_CONDITION.match?(_1.leaf)) }
                              .group_by(&:pid).transform_values { |waits| Idle.time_by_thread(waits) }
        end

        # Whether this is the main thread of a server whose other threads serve the requests.
        def host?(wait) = @serving.any? && wait.main? && !@serving.key?(wait.thread)
        def reaper?(wait) = SLEEPS.match?(wait.call) && quiet?(wait) && @looping.key?(wait.thread)

        def quiet?(wait)
          thread = @threads.fetch(wait.thread)
          thread.blocked_ns.to_i + thread.gvl_wait_ns.to_i >= (1 - QUIET_SHARE) * thread.wall_ns.to_i
        end

        def works_elsewhere?
          return @works_elsewhere if defined?(@works_elsewhere)

          others = @all.having(:wall).where(Labels::THREAD_NAME) { |labels| labels[Labels::THREAD_NAME] != "main" }
          @works_elsewhere = others.sites(@application).any?(&:frame)
        end
      end
    end
  end
end
