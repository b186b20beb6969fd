# frozen_string_literal: true

require_relative "at_exit"
require_relative "capture"

module Profiler
  # The session behind Profiler.start, flush and stop.
  module DefaultSession
    # Holds one capture at most. Unlike a Mutex, a queue can be claimed in a trap handler.
    @slot = Thread::SizedQueue.new(1)
    @capture = nil
    CoreHooks.after_fork { release }
    # A program that never calls `stop` still gets its `out` file, even if an at_exit block replaces the process.
    AtExit.task(-> { @capture&.writes? }) { stop }
    CoreHooks.before_exec { stop_if_exiting }
    CoreHooks.before_daemon { stop_if_exiting }

    class << self
      def start(capture)
        Thread.handle_interrupt(Session::UNINTERRUPTED) do
          claim
          capture.start
          @capture = capture
          AtExit.hook if capture.writes?
        end
      end

      def flush = @capture&.flush

      def stop
        # No method is called between these two lines, so only one thread can get the capture.
        capture = @capture
        @capture = nil
        begin
          capture&.stop
        ensure
          @slot.clear if capture
        end
      end

      private

      def claim
        @slot.push(true, true)
      rescue ThreadError
        raise Error, "the default session is running already; stop it first, or use Profiler.profile", cause: nil
      end

      def release
        @capture = nil
        @slot.clear
      end

      def stop_if_exiting
        stop if AtExit.postponed? && @capture&.writes?
      end
    end
  end
  private_constant :DefaultSession
end
