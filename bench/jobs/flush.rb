# frozen_string_literal: true

require_relative "../programs/load"
require_relative "../programs/maze"

module Jobs
  # Finds how long a flush keeps the GVL from a thread that always wants it.
  class Flush
    def initialize(profiler)
      @profiler = profiler
    end

    def fill(stacks:)
      @profiler.start(interval_ms: 0.1)
      Layers.call { Maze.explore(stacks) }
      Profiler.stats[:unique_stacks]
    end

    def park_fibers(count:)
      require "async"
      @profiler.start
      parked = Queue.new
      Thread.new do
        Sync do |root|
          count.times { |task| root.async { Profiler.with_labels(task:) { Load.deep(30) { sleep } } } }
          parked << true
          sleep
        end
      end
      parked.pop
    end

    def cpu_while_asleep(seconds:) = Meter.cpu_of { sleep(seconds) }

    def longest_wait_ms
      flusher = Thread.new { Profiler.flush }
      longest = 0
      last = Meter.now
      loop do
        flushing = flusher.alive?
        Thread.pass
        last = Meter.now.tap { |now| longest = [longest, now - last].max }
        return longest * 1000 if !flushing && flusher.value
      end
    end
  end
end
