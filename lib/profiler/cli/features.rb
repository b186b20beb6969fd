# frozen_string_literal: true

require_relative "../runtime/session"

module Profiler
  class CLI
    # Finds out which features work in this process. It starts a session to do so, and does not guess
    # from version numbers.
    class Features
      CLOCKS = {
        thread_cputime: [true, "each thread's own CPU clock"],
        mach: [true, "each thread's own CPU time, from Mach"],
        getrusage: [false, "threads' CPU clocks cannot be read, so getrusage stands in"],
        getrusage_process: [false, "there is no CPU time for each thread, so the process's is shared out by ticks"]
      }.freeze
      TIMERS = { thread: "SIGPROF from a CPU timer for each thread", process: "SIGPROF from setitimer" }.freeze

      def initialize
        session = Session.new(Options.new).start
        @stats = session.stats
        @trouble = Native.trouble
      ensure
        session&.stop
      end

      # Returns a pair for each feature: whether it is on, and what it does or why it is off.
      def to_h
        { "exact samples" => exact_samples, "trigger" => trigger, "clock" => CLOCKS.fetch(@stats[:cpu_clock]),
          "GVL waits" => gvl_waits, "fibers" => fibers, "Ractors" => ractors, "memory" => memory,
          "native frames" => native_frames }
      end

      private

      def exact_samples
        return [true, "stacks are read at the tick"] if @stats[:exact_samples]

        [false, "#{inexact_cause}, so stacks are read at the next safepoint"]
      end

      def inexact_cause
        return "this Ruby is newer than any that we test: only its public API is used" unless Native.knows_this_ruby?
        return "this system or emulator cannot test whether memory is readable" unless Native.can_peek?

        "this Ruby's stacks did not read as expected"
      end

      def trigger
        return [true, TIMERS.fetch(@stats[:timer])] if signals?
        return [true, "a native thread sends every tick, which is the default on macOS"] if ticks_by_default?

        [false, "no SIGPROF, so a native thread sends every tick: #{signal_free_cause}"]
      end

      def signals? = @stats[:trigger] != :signal_free
      def ticks_by_default? = RUBY_PLATFORM.include?("darwin") && !@trouble
      def signal_free_cause = @trouble || "the kernel's tick is longer than the interval, or a session forbids signals"

      def gvl_waits
        return [true, "told apart from other waits"] if Native::HAS_GVL_HOOKS

        [false, "Ruby has GVL hooks from 3.2 on; here they count as blocked"]
      end

      def fibers
        return [true, "a waiting fiber has its own stack and labels"] if @stats[:fibers]
        return [false, "they need exact samples"] unless @stats[:exact_samples]
        return [false, "before Ruby 4.0, they stay off while another Ractor runs"] if fibers_wait_for_ractors?

        [false, "this Ruby's fibers did not read as expected"]
      end

      def fibers_wait_for_ractors? = RUBY_VERSION < "4" && Ractor.count > 1

      def ractors
        return [true, "the threads of every Ractor have stacks"] if @stats[:ractors]
        return [false, "they need exact samples"] unless @stats[:exact_samples]

        [false, "they need Ruby 3.3 to 4.0; here other Ractors show only as a CPU total"]
      end

      def memory = option(allocations: true) { [true, "with allocations: true or heap: true"] }

      def native_frames
        option(native: true) { signals? ? [true, "with native: true"] : [false, "they need SIGPROF"] }
      end

      def option(**given)
        Options.new(**given)
        yield
      rescue ArgumentError, Error => e
        [false, e.message.split(": ", 2).fetch(-1)]
      end
    end
  end
end
