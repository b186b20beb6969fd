# frozen_string_literal: true

require_relative "../runtime/at_exit"
require_relative "../runtime/helper_thread"
require_relative "../runtime/session"
require_relative "protocol"

module Profiler
  module Attach
    # Runs a session for each client, all on one helper thread. It never waits for a client: native threads do that.
    class Responder
      # Before Ruby 3.3, waking this thread can also wake a sleeping one, which may then yield the GVL as if it were
      # running. A thread dump waits this long for it to go back to sleep.
      SETTLE_SECONDS = 0.02
      # After a heap walk, the process runs for this many times the length of the pause, and at least a second, before
      # the next walk. So clients can take at most a tenth of its time.
      REST_PER_PAUSE = 9

      def initialize
        @sessions = {}
        @next_walk = 0.0
      end

      def profiling? = !@sessions.empty?

      def answer_next
        client, step, request = Native::Listener.next_question
        bytes = answer(client, step, request)
        Native::Listener.answer(client, bytes, !@sessions.key?(client))
      end

      def stop_sessions = @sessions.dup.each_key { |client| stop(client) }

      private

      def answer(client, step, request)
        case step
        when :start then start(client, request)
        when :flush then window("window", @sessions.fetch(client).flush)
        when :stop then window("last", stop(client))
        else window("window", stop(client)) + Protocol.message("error", "gave up on a client that was silent")
        end
      rescue ArgumentError, Error, NoMemoryError => e
        stop(client)
        Protocol.message("error", "cannot be profiled: #{e.message}")
      end

      def start(client, request)
        verb, options = Protocol.parse_request(request)
        return retained(options) if verb == "retained"

        options[:threads] = [Thread.main] if options[:threads] == :current
        session = @sessions[client] = Session.new(Options.new(**options), dump: verb == "snapshot")
        Log.info("#{verb} requested by a client")
        return snapshot(client, session) if verb == "snapshot"

        AtExit.hook
        raise Error, "there is no memory to start a session" unless session.start.running?

        # Threads that yielded the GVL to this one count as blocked until they run again, so let them run now.
        Real::Thread.pass
        Protocol.message("started")
      end

      def snapshot(client, session)
        session.start
        threads = Real::Thread.list.grep_v(HelperThread)
        Real.sleep(SETTLE_SECONDS) if threads.any? { |thread| Native::Listener.yielding?(thread) }
        Protocol.message("running", states(threads).join(" ")) + window("last", stop(client))
      end

      def states(threads)
        active = ids(Native::Listener.running_without_gvl)
        for_gvl, for_locks = ids(Native::Listener.waits).each_slice(2).partition { |pair| pair[1].zero? }
        active += for_gvl.map { _1[0] }
        threads.select { running?(_1, active) }.map(&:__id__) + for_locks.map { Protocol.wait(_1[0], _1[1]) }
      end

      def ids(packed) = packed.unpack("q*").map(&:to_i)

      def running?(thread, active)
        return true if thread.status == "run"

        (active.include?(thread.__id__) || Native::Listener.awaits_gvl?(thread)) && !woken_by_mistake?(thread)
      end

      # Such a thread wants the GVL only to find that it must go back to sleep. See SETTLE_SECONDS.
      def woken_by_mistake?(thread) = RUBY_VERSION < "3.3" && thread.to_s.end_with?("sleep_forever>")

      def retained(limits)
        began = Real.now
        return Protocol.message("later", format("%.3f", @next_walk - began + 0.001)) if began < @next_walk

        Log.info("retained heap requested by a client")
        profile = RetainedHeap.take(**limits)
        @next_walk = Real.now + [REST_PER_PAUSE * profile.duration_ns / 1e9, 1.0].max
        window("last", profile)
      end

      def stop(client) = @sessions.delete(client)&.stop

      def window(kind, profile)
        raise Error, "there is no memory for a profile" unless profile

        Protocol.message(kind, profile.to_pprof)
      end
    end
  end
end
