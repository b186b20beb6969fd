# frozen_string_literal: true

require_relative "../status"
require_relative "group_signal_detector"

module Profiler
  class CLI
    # The profiled command. It shares our terminal, descriptors and process group, and gets the signals sent to us.
    class Child
      SIGNALS = %w[INT TERM HUP QUIT USR1 USR2].freeze

      # The command could not be started.
      class StartError < Error
        def status = cause.is_a?(Errno::ENOENT) ? NOT_FOUND : NOT_EXECUTABLE
      end

      attr_reader :signal_count

      def initialize
        @signal_count = 0
        @signals = Thread::Queue.new
        @status = nil
      end

      # No signal ends this process while the block runs, so that a second Ctrl-C cannot cost the profile.
      def relaying_signals
        previous = SIGNALS.to_h { |name| [name, Signal.trap(name) { receive(name) }] }
        # A signal that was ignored at our start, as under nohup, must stay ignored so that the command inherits that.
        previous.each { |name, handler| Signal.trap(name, handler) if "IGNORE".eql?(handler) }
        yield
      ensure
        previous&.each { |name, handler| Signal.trap(name, handler) }
      end

      def run(environment, command)
        detector = GroupSignalDetector.new
        pid = start(environment, command)
        waiter = Thread.new { Process.wait2(pid).tap { @signals.close } }
        while (name = @signals.pop)
          relay(name, pid) unless detector.signalled?
        end
        @status = waiter.value.last
      ensure
        detector&.close
      end

      # Repeats the command's exit status or fatal signal. Our own status applies only if the command succeeded.
      def exit_status(ours)
        signal = @status&.termsig
        return Signalled.pass_on(signal) if signal

        @status&.exitstatus&.nonzero? || ours
      end

      private

      def receive(name)
        @signal_count += 1
        @signals << name
      rescue ClosedQueueError
        nil
      end

      def start(environment, command)
        program, *arguments = command
        # The [program, argv0] form keeps Ruby from running the command through a shell.
        spawn(environment, [program, program], *arguments) # steep:ignore UnresolvedOverloading
      rescue SystemCallError => e
        cause = e.is_a?(Errno::ENOENT) ? "command not found" : e.message.scrub.partition(" - ").first
        raise StartError, "cannot run #{program}: #{cause}"
      end

      def relay(name, pid)
        Process.kill(name, pid) unless @signals.closed?
      rescue Errno::ESRCH, Errno::EPERM
        nil
      end
    end
  end
end
