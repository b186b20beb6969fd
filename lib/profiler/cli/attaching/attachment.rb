# frozen_string_literal: true

require_relative "../recording/parts"
require_relative "target"

module Profiler
  class CLI
    # A session in one other process, and the thread that fetches a window from it each second.
    class Attachment
      WINDOW_SECONDS = 1.0
      # Busy threads yield the GVL to a request within milliseconds, so this much silence means that the GVL is stuck.
      ANSWER_SECONDS = 3

      # Sampling has begun when this returns. Windows go to `parts`, and messages for the user go to `notes`.
      def initialize(target, options, parts, notes)
        @target = target
        @parts = parts
        @notes = notes
        @stopping = false
        @connection = target.request("profile", options)
        await_start
        @thread = Thread.new { follow }
      end

      attr_reader :target

      def pid = @target.pid
      def over? = !@thread.alive?

      def request_stop
        @stopping = true
        @connection.close_write
      end

      def finish(deadline)
        return if @thread.join(deadline.remaining)

        @thread.kill
        @thread.join
        @notes << "#{@target.silence}; its last samples are missing"
      ensure
        @connection.close
      end

      private

      def await_start
        @connection.read(ANSWER_SECONDS) or raise Error, @target.silence
      rescue Error
        @connection.close
        raise
      end

      def follow
        due = Deadline.new(WINDOW_SECONDS)
        loop do
          kind, pprof = @connection.read(due.remaining) || fetch
          due.advance(WINDOW_SECONDS)
          @parts << Parts::Part.new(pid, Profile.parse(pprof).with_labels(Labels::PID => pid))
          break if kind == "last"
        end
        @notes << "process #{pid} has ended" unless @stopping
      rescue Error => e
        @notes << "#{e.message}; keeping what had arrived"
        @connection.close_write
      end

      def fetch
        @connection.write(".")
        @connection.read(ANSWER_SECONDS) || await_window
      end

      def await_window
        @notes << "#{@target.silence}; waiting for it" unless @stopping
        loop { @connection.read(ANSWER_SECONDS)&.then { |message| return message } }
      end
    end
  end
end
