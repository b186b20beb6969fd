# frozen_string_literal: true

require_relative "../programs/load"
require_relative "../programs/truth"
require_relative "../support/extension"

module Jobs
  # What one of our samples costs, under Layers.
  class Sample
    SAMPLES = 10

    def initialize(profiler)
      @profiler = profiler
      Extension.load("bare_walk")
    end

    # Nanoseconds. A walk once per interval finds the caches as cold as a sample does.
    def round(options:)
      at_depth do
        as_often = Array.new(SAMPLES) { spin(options[:interval_ms] / 1000.0).then { BareWalk.nanoseconds(1) } }
        in_a_loop = Array.new(10) { BareWalk.nanoseconds(100) }.min
        { in_a_loop:, as_often: as_often.sum / SAMPLES, **sampled(options) }
      end
    end

    def samples_per_cpu_second(options:)
      @profiler.start(**options)
      seconds = Meter.cpu_of { at_depth { spin(0.25) } }
      walks(Profiler.stats) / seconds
    ensure
      @profiler.stop
    end

    private

    def at_depth(&) = Layers.call(&)
    def spin(seconds) = Truth.repeat_for(seconds) { Truth.spin(50_000) }

    # The first samples of a session, which fill its tables, are left out.
    def sampled(options)
      @profiler.start(**options)
      Array.new(2) { |index| watch(options[:interval_ms] * (index.zero? ? 3 : SAMPLES) / 1000.0) }.last
    ensure
      @profiler.stop
    end

    def watch(seconds)
      before = Profiler.stats
      objects = GC.stat(:total_allocated_objects)
      spin(seconds)
      objects = GC.stat(:total_allocated_objects) - objects
      after = Profiler.stats
      time_ns = after[:sampling_time_ns_total] - before[:sampling_time_ns_total]
      { samples: walks(after) - walks(before), time_ns:, objects: }
    end

    # Fewer than stats[:samples] if one walk stood for several intervals.
    def walks(stats) = stats[:sampling_time_ns_total].fdiv([stats[:sampling_time_ns_avg], 1].max).round
  end
end
