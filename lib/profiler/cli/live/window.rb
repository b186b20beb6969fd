# frozen_string_literal: true

require_relative "../recording/parts"

module Profiler
  class CLI
    # The recent past of a running command. Older parts are dropped, so that memory does not grow with run time.
    class Window
      POLL_SECONDS = 0.2

      attr_reader :seconds
      # The start of the first part, even after it has been dropped. Nil until it has come.
      attr_reader :began_at

      # `source.take` gives the parts that came since its last call, oldest first, and does not block.
      def initialize(source, seconds)
        @source = source
        @seconds = seconds
        @arrivals = []
        @began_at = nil
        @profile = nil
        @slid = false
        @ended = false
        @mutex = Mutex.new
      end

      # Takes in parts for as long as the block runs.
      def following
        thread = Thread.new { sleep(POLL_SECONDS) && refresh until @ended }
        yield
      ensure
        @ended = true
        thread&.join
        refresh
      end

      def slid? = @slid
      def parts = @mutex.synchronize { @arrivals.map(&:last) }

      # Nil until the first part has come. The same object until another comes.
      def profile = @mutex.synchronize { @profile ||= merge(@arrivals) }

      # Sleeps for `duration` seconds or until the end, and merges only the parts that arrived in that time.
      def upcoming(duration)
        start = now
        sleep(POLL_SECONDS) until @ended || now >= start + duration
        refresh
        merge(@mutex.synchronize { @arrivals.select { |time, _| time > start } })
      end

      private

      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
      def merge(arrivals) = arrivals.empty? ? nil : Parts.merge(arrivals.map(&:last))

      def refresh
        @mutex.synchronize do
          time = now
          fresh = @source.take
          next if fresh.empty?

          @began_at ||= fresh.map { |part| part.profile.started_at }.min
          @slid = true if @arrivals.reject! { |arrived, _| arrived < time - seconds }
          fresh.each { |part| @arrivals << [time, part] }
          @profile = nil
        end
      end
    end
  end
end
