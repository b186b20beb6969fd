# frozen_string_literal: true

require_relative "count_types"

module Profiler
  class Worker
    # A bounded queue of windows, and the thread that passes them to the exporter one at a time, oldest first. Only the
    # worker's thread pushes and closes.
    class Outbox
      # How long a killed exporter is given to run its ensure clauses.
      UNWIND_SECONDS = 0.05
      UNFINISHED = "the exporter did not finish before the worker or its own thread ended"

      # Whether the program looked deadlocked right after the latest export.
      attr_reader :program_stuck

      def initialize(plan, tally)
        @exporter = plan.exporter
        @limit = plan.queue_limit
        @export_timeout = plan.export_timeout
        @tally = tally
        @windows = []
        @busy = @closed = @program_stuck = false
      end

      def open
        @busy = false
        @export_by = nil
        @thread = HelperThread.spawn("profiler exporter") { |thread| deliver(thread) }
      end

      # Profiles that are pushed together never evict each other, even if they exceed the limit.
      def push(profiles)
        profiles.each { @tally.count(:windows) }
        interrupt("the exporter took more than export_timeout") if @export_by&.passed?
        @windows.concat(profiles)
        drop_oldest while size > @limit && size > profiles.size
        # A killed exporter may still be in an ensure clause. Start a new thread only once the old one has ended.
        self.open unless @thread&.alive?
        @thread&.rouse
      end

      def close(deadline)
        @closed = true
        @thread&.rouse
        @thread&.await(deadline.remaining)
        @tally.lose(:dropped_windows, UNFINISHED) while @windows.shift
        interrupt(UNFINISHED)
      end

      def disown
        @closed = true
        @windows.clear
      end

      def size = @windows.size

      def idle? = @windows.empty? && !@busy

      def current_thread? = Thread.current.equal?(@thread)

      private

      def drop_oldest
        oldest = @windows.shift or return
        Documents.of(oldest).discard
        @tally.lose(:dropped_windows, "the exporter is too slow")
      end

      def interrupt(reason)
        @interruption = reason
        @thread&.kill
        @thread&.await(UNWIND_SECONDS)
      end

      def deliver(thread)
        @thread = thread
        @interruption = UNFINISHED
        @windows.empty? ? thread.nap(nil) : export_next(thread) until @closed && @windows.empty?
      rescue Exception => e # rubocop:disable Lint/RescueException -- with abort_on_exception it would reach the app
        Log.once(:exporter_thread, "the exporter's thread was interrupted: #{e.message} (#{e.class})")
      ensure
        @tally.lose(:failed_exports, @interruption, sure: false) if @export_by
        @export_by = nil
        @busy = false
      end

      def export_next(thread)
        @busy = true
        profile = @windows.shift
        export(profile) if profile
        @program_stuck = thread.program_deadlocked?
        @busy = false
      end

      def export(profile)
        @export_by = Deadline.new(@export_timeout)
        @exporter.call(CountTypes.pad(profile))
        @export_by = nil
        @tally.count(:exported_windows)
      rescue Exception => e # rubocop:disable Lint/RescueException -- also NotImplementedError, or a call of exit
        @export_by = nil
        @tally.lose(:failed_exports, "the exporter failed", e)
      end
    end
  end
end
