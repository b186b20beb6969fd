# frozen_string_literal: true

module Profiler
  class CLI
    # The pages that hold a request open until the program ends. Polling would miss the last samples, because the
    # server ends with the program, and a hidden tab does not poll at all.
    class WaitingPages
      # Each takes a thread of the server, even after its tab has closed, and one of a browser's six connections.
      LIMIT = 4

      def initialize
        @queues = []
        @ended = false
        @mutex = Mutex.new
      end

      # Blocks. True when the program has ended; false when the place was needed for a newer page.
      def wait
        queue = Queue.new
        @mutex.synchronize do
          return true if @ended

          @queues << queue
          @queues.shift&.push(false) if @queues.size > LIMIT
        end
        queue.pop
      end

      def release
        @mutex.synchronize do
          @ended = true
          @queues.each { |queue| queue.push(true) }
        end
      end
    end
  end
end
