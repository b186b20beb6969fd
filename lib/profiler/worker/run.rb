# frozen_string_literal: true

module Profiler
  class Worker
    # A worker from one start to its stop, in one process: a session, and the thread that flushes it each period.
    # Other threads only set a request and wake that thread, so nothing here needs a lock.
    class Run
      # Worker#stop must return within two seconds. The time after the grace period is for killing the exporter.
      EXPORT_GRACE_SECONDS = 1.75
      STOP_SECONDS = 1.9
      # One failed flush only loses a window. After this many in a row, the session is unusable and the worker stops.
      MAX_FAILED_FLUSHES = 3
      # With a period up to this long, `wait` waits for the next export before it lets Ruby report a deadlock.
      MAX_AWAITED_PERIOD_SECONDS = 5
      MERGING = "merging the profiles of forked children"

      attr_reader :failure, :on_failure, :children

      def initialize(plan, on_failure, inherited_children = nil)
        @period = plan.period
        @on_failure = on_failure
        @pid = Real.pid
        @session = Session.new(plan.options, period: @period)
        @tally = Tally.new
        @outbox = Outbox.new(plan, @tally)
        @children = Children.new(inherited_children)
        @records = Records.new(plan, @session)
        @refused = []
        @wakeup = Native::Wakeup.new
        @failed_flushes = 0
        @started = @flush_requested = @flushed = false
      end

      # The block is called once the run is over.
      def start(&on_end)
        @started = true
        @session.start
        @records.start(@outbox.open, child: @children.ancestor_collects?)
        @due = Deadline.new(@period)
        @thread = HelperThread.spawn("profiler worker") { |thread| work(thread, on_end) }
        self
      rescue StandardError, NoMemoryError => e
        @failure = e
        self
      ensure
        finish(on_end) unless @thread
      end

      def report_failed_start
        report_failure unless @thread
      end

      def inherited? = @pid != Real.pid

      def wanted? = active? && !inherited?

      def running? = wanted? && !@thread.nil?

      def current_thread? = Thread.current.equal?(@thread) || @outbox.current_thread?

      def request_stop
        @stop_by ||= Deadline.new(STOP_SECONDS)
        @export_by ||= Deadline.new(EXPORT_GRACE_SECONDS)
        rouse unless inherited?
        self
      end

      def await_stop
        stop_by = @stop_by
        Native.hurrying { @thread&.await(stop_by.remaining) } if stop_by && !inherited? && !current_thread?
      end

      # Ends the window now, and continues sampling. A child that has never flushed, or is calling exit!, leaves the
      # export to its ancestor.
      def request_last_window(immediate:)
        return if (immediate || !@flushed) && @children.ancestor_collects? && handed_over?

        @flush_requested = true
        rouse
      end

      def prepare_fork
        return unless running?

        @children.prepare
        rouse if @children.backlog?
      end

      def sent? = !running? || current_thread? || (!@flush_requested && @outbox.idle?)

      # In a forked child, drops the parent's queued windows. Returns true if the parent was running.
      def disown
        @outbox.disown
        active?.tap { request_stop }
      end

      def stats = @session.stats.merge(@tally.to_h, queued_windows: @outbox.size)

      def stats_and_reset
        sampling = @session.stats
        @session.reset_stats
        sampling.merge(@tally.reset, queued_windows: @outbox.size)
      end

      private

      def active? = @started && @stop_by.nil? && @failure.nil?

      def work(thread, on_end)
        @thread = thread
        recover
        step(thread) until @export_by
      rescue Exception => e # rubocop:disable Lint/RescueException -- with abort_on_exception it would reach the app
        @failure = e
      ensure
        @failure ||= Error.new("the worker's thread was killed") if @stop_by.nil? && Thread.main.alive?
        finish(on_end)
        report_failure
      end

      def step(thread)
        requested = @flush_requested
        return wait(thread) unless requested || @due.passed?

        # The requester waits for the queue to empty. Delay the next window, or a short period could keep refilling it.
        @due = Deadline.new([@period, STOP_SECONDS].max) if requested
        @due.advance(@period)
        flush(last: requested)
        @flush_requested = false if requested
      end

      # A program whose threads all sleep may be waiting for the exporter, as in `queue.pop`. HelperThread#nap would let
      # Ruby report that as a deadlock, so use it only once the program has stayed stuck through an export.
      def wait(thread)
        awaited = @period <= MAX_AWAITED_PERIOD_SECONDS && !@outbox.program_stuck
        seconds = @due.remaining.clamp(0, @records.seconds_to_search)
        awaited ? @wakeup.wait(seconds, seconds) : thread.nap(seconds)
        recover
        Log.contain(MERGING) { @children.collect(@session) } if @children.backlog?
      end

      def recover = @records.recover.then { |left| @outbox.push(left) if left.any? }

      def rouse
        @wakeup.wake
        @thread&.rouse
      end

      # A window that the ancestor does not get is kept, for this process to export.
      def handed_over?
        Thread.handle_interrupt(Log::DEFER_ERRORS) do
          window = take_window
          @refused << window unless Log.contain("handing the last window to the parent") { @children.hand_over(window) }
        rescue StandardError, NoMemoryError => e
          @tally.lose(:dropped_windows, "a window could not be collected", e)
        end
        @refused.empty?
      end

      def take_window = @session.flush || raise(Error, "the session gave no profile")

      def flush(last:)
        @flushed = true
        push(take_window, last:)
        @records.note_saved(last:)
        @failed_flushes = 0
      rescue StandardError, NoMemoryError => e
        @tally.lose(:dropped_windows, "a window could not be collected", e)
        raise if (@failed_flushes += 1) >= MAX_FAILED_FLUSHES
      end

      def push(window, last:)
        children = Log.contain(MERGING) { @children.take(@session, close: last) }
        @outbox.push([children, @refused.shift, window].compact)
      end

      # Once the main thread has ended, Ruby is killing the others, and nothing more can be exported.
      def finish(on_end)
        last = @session.stop if Thread.main.alive?
        push(last, last: true) if last && current_thread?
      rescue StandardError, NoMemoryError => e
        @tally.lose(:dropped_windows, "a window could not be collected", e)
      ensure
        @children.close
        @records.stop
        @outbox.close(@export_by || Deadline.new(EXPORT_GRACE_SECONDS))
        on_end.call
      end

      def report_failure
        error = @failure or return
        Log.warn("the worker has stopped: #{error.message} (#{error.class})")
        callback = @on_failure # : untyped
        return unless callback

        callback.respond_to?(:arity) && callback.arity.zero? ? callback.call : callback.call(error)
      rescue StandardError, ScriptError => e
        Log.warn("on_failure_proc raised: #{e.message} (#{e.class})")
      end
    end
  end
end
