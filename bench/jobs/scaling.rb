# frozen_string_literal: true

require_relative "../programs/load"
require_relative "../programs/maze"

module Jobs
  # The bytes that our profiler says it holds.
  class Scaling
    def initialize(profiler)
      @profiler = profiler
    end

    def stacks(count:) = bytes_after { Maze.explore(count) }
    def threads(count:) = Load.with_parked_threads(count) { bytes_after { Maze.explore(100) } }
    def depth(count:) = bytes_after { Load.deep(count) { Maze.explore(100) } }

    private

    def bytes_after
      @profiler.start(interval_ms: 0.1)
      yield
      Profiler.stats[:memory_bytes]
    ensure
      @profiler.stop
    end
  end
end
