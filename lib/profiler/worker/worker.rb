# frozen_string_literal: true

require_relative "../base/check"
require_relative "../base/deadline"
require_relative "../base/interrupts"
require_relative "children"
require_relative "outbox"
require_relative "process_events"
require_relative "records"
require_relative "run"
require_relative "tally"

module Profiler
  # Profiles in the background and hands an exporter one Profile for each period.
  #
  #   Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("tmp/profiles")).start
  #
  # Every method may be called from any thread and from a trap handler.
  class Worker
    DEFAULT_OVERHEAD_TARGET_PERCENTAGE = 2.0
    Plan = Struct.new(:exporter, :period, :queue_limit, :export_timeout, :options, :flight_record)
    private_constant :DEFAULT_OVERHEAD_TARGET_PERCENTAGE
    private_constant :Plan, :Children, :Outbox, :ProcessEvents, :Records, :Run, :Tally

    def initialize(exporter:, period: 60, queue_limit: 5, export_timeout: 120, flight_record: true, **session_options)
      @plan = Plan.new(Check.callable(:exporter, exporter), Check.seconds(:period, period),
                       Check.count(:queue_limit, queue_limit), Check.seconds(:export_timeout, export_timeout),
                       options_from(session_options, exporter), Records.place(flight_record, exporter))
      @lock = Mutex.new
      @run = Run.new(@plan, nil)
    end

    # Sampling has begun when this returns. If it cannot begin, or fails later, on_failure_proc gets the exception.
    def start(on_failure_proc: nil)
      Check.callable(:on_failure_proc, on_failure_proc) if on_failure_proc
      run = exclusively { begin_run(on_failure_proc) unless @run.wanted? } unless @lock.owned?
      run&.report_failed_start
      # From Ruby 3.3 on, the ticker cannot sample this thread until the new threads have held the GVL once.
      Real::Thread.pass if run
      self
    end

    # Sends the last, partial window, waiting at most two seconds.
    def stop
      run = @lock.owned? ? @run.request_stop : exclusively { @run.request_stop }
      run.await_stop
      self
    end

    def running? = @run.running?

    # The exception that ended the worker, or nil.
    def failure = @run.failure

    def wait_until_running(timeout_seconds: 5)
      Deadline.new(Check.seconds(:timeout_seconds, timeout_seconds, min: 0)).met? { running? || failure }
      return true if running?

      error = failure
      raise Error, "the worker failed: #{error.message} (#{error.class})", cause: error if error

      raise Error, "the worker is not running after #{timeout_seconds} s: it was stopped or never started"
    end

    def stats = @run.stats

    def stats_and_reset = @run.stats_and_reset

    # In a child process, drops the parent's state, and restarts if the parent was running. In any other process, or
    # when called again, it does nothing. It is called automatically after fork and Process.daemon.
    def reset_after_fork
      inherited = @run
      return self unless inherited.inherited?

      exclusively { @run = Run.new(@plan, nil, inherited.children) if @run.equal?(inherited) } unless @lock.owned?
      inherited.disown ? start(on_failure_proc: inherited.on_failure) : self
    end

    # Leaves out the exporter, which may hold credentials.
    def inspect = "#<#{self.class} #{running? ? "running" : "stopped"}, period: #{@plan.period}>"

    private

    def options_from(given, exporter)
      raise ArgumentError, "a worker has an exporter in place of out: and format:" if given[:out] || given[:format]

      timeline = exporter.respond_to?(:timeline?) && exporter.timeline? == true
      Options.new(overhead_target_percentage: DEFAULT_OVERHEAD_TARGET_PERCENTAGE, timeline:, **given, lenient: true)
    end

    def begin_run(on_failure)
      run = @run = Run.new(@plan, on_failure, @run.children)
      ProcessEvents.watch(run) { reset_after_fork }
      run.start { ProcessEvents.forget(run) }
    end

    # Polls with try_lock, because Mutex#lock raises in a trap handler. A handler that interrupts this section owns
    # the lock already, so callers check `owned?` first. Thread#raise and Timeout are deferred until the section ends.
    def exclusively
      Thread.handle_interrupt(Session::UNINTERRUPTED) do
        Real.sleep(Deadline::POLL_SECONDS) until @lock.try_lock
        yield
      ensure
        @lock.unlock if @lock.owned?
      end
    end
  end
end
