# frozen_string_literal: true

require_relative "../base/interrupts"
require_relative "../base/log"
require_relative "../profile/profile"
require_relative "core_hooks"
require_relative "gc_hook_guard"
require_relative "helper_thread"
require_relative "libraries"
require_relative "options"

module Profiler
  # One recording from the sampler, which all sessions of a process share. Its state is in C and changes without a
  # thread switch, so it needs no lock and works in a trap handler. In a forked child it is stopped.
  class Session
    # Defers Thread#raise and Thread#kill during a start or a flush, which are brief. Encoding can still be interrupted.
    UNINTERRUPTED = { Object => :never }.freeze

    # A longer period makes no difference to how a window is sampled.
    LONGEST_PERIOD_SECONDS = 3600

    # In a forked child, the first native call ends the parent's sessions. We make it at once, or their hooks would keep
    # slowing allocations.
    CoreHooks.after_fork { Native.run }

    # With `dump`, each window also records the stack of every thread and waiting fiber at its end. `period` is the
    # number of seconds between flushes, if that is known.
    def initialize(options, dump: false, period: 0.0)
      @options = options
      @flushed = false
      period_ns = ([period, LONGEST_PERIOD_SECONDS].min.to_f * 1e9).to_i
      @native = Native::Session.new(options.to_h.merge(dump:, period_ns:), options.threads)
    end

    def start
      CoreHooks.install
      allocations = MemoryHooks.used_by?(@options.to_h)
      GCHookGuard.install(allocations:) if allocations || (@options[:gc] && @options[:timeline])
      Thread.handle_interrupt(UNINTERRUPTED) do
        Log.failure("there is no memory to start a session") unless @native.start
      end
      report_trouble
      self
    end

    def flush
      window = new_window
      take_window(window, stop: false)
      profile_of(window)
    ensure
      @flushed = true
      window&.release
    end

    # Returns the last profile, or nil if the session was not running. A block that saves the profile gets it even if an
    # interrupt arrives meanwhile, so it may be called twice.
    def stop(&save)
      window = nil # : Native::Window?
      conclude = lambda do
        last = (window ||= new_window)
        take_window(last, stop: true)
        profile_of(last)&.tap { |profile| save&.call(profile) }
      end
      save ? Interrupts.finishing(&conclude) : conclude.call
    ensure
      @native.drop
      window&.release
    end

    def empty_profile = profile_of(@native.empty_window)
    def running? = @native.running?
    def stats = @native.stats
    def reset_stats = @native.reset_stats

    private

    def new_window = Native::MemoryHooks.unseen { Native::Window.new }

    def take_window(window, stop:)
      Thread.handle_interrupt(UNINTERRUPTED) { Native::MemoryHooks.unseen { cut(window, stop) } if running? }
      report_trouble unless window.empty?
    end

    def cut(window, stop)
      Native.keeping_pending_error { @native.take_window(window, stop) }
    end

    def profile_of(window) = window.empty? ? nil : Native::MemoryHooks.unseen { export(window) }

    def export(window)
      MemoryHooks.report_trouble if MemoryHooks.used_by?(@options.to_h)
      libraries = Log.contain("cannot list the gems") { Libraries.directories }
      document = Native.keeping_pending_error { window.to_document(libraries, !@flushed) }
      document ? Documents.to_profile(document) : Log.failure("a profile was lost for lack of memory")
    end

    def report_trouble
      trouble = Native.trouble
      Log.once(trouble, "sampling with the #{Native.stats[:trigger]} trigger: #{trouble}") if trouble
      NativeFrames.report_trouble if @options[:native] && (trouble || running?)
    end
  end
  private_constant :Session
end
