# frozen_string_literal: true

require_relative "capture"

module Profiler
  # The session behind Profiler.start, flush and stop.
  module DefaultSession
    # Holds one capture at most. Unlike a Mutex, a queue can be claimed in a trap handler.
    @slot = Thread::SizedQueue.new(1)
    @capture = nil
    @exit_hooked = false
    CoreHooks.after_fork { release }

    class << self
      def start(capture)
        Thread.handle_interrupt(Session::UNINTERRUPTED) do
          claim
          capture.start
          @capture = capture
          hook_exit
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

      # A program that never calls `stop` still gets its `out` file.
      def hook_exit
        return if @exit_hooked

        @exit_hooked = true
        at_exit do
          @exit_hooked = false
          stop if @capture&.writes?
        end
      end
    end
  end
  private_constant :DefaultSession
end
