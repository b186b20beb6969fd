# frozen_string_literal: true

module Jobs
  # A process that does nothing but run a worker with default options, which encodes each window and drops it.
  class Idle
    def initialize(_profiler)
      @parked = Array.new(5) { Thread.new { sleep } }
      Profiler::Worker.new(exporter: :to_pprof.to_proc).start.wait_until_running
    end

    def cpu = Meter.cpu
  end
end
