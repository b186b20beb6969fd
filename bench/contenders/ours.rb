# frozen_string_literal: true

require_relative "../../lib/profiler"

module Contenders
  # This checkout, measuring CPU, wall and GC time together.
  class Ours
    def modes = [:both]
    def start(mode: :both, **options) = Profiler.start(time_mode: mode, **options)
    def start_heap(**options) = Profiler.start(heap: true, **options)
    def stop = @profile = Profiler.stop
    def write(path) = @profile.write(path, format: :pprof)

    def each_sample
      @profile.samples.each { |sample| yield sample.frames.map(&:name), *sample.values.values_at(:cpu, :wall) }
    end

    # Thread 0 is the rest of the process, such as the ticker.
    def each_cpu_stack
      @profile.samples.each { yield ruby_frames(_1), _1.values[:cpu] unless _1.labels["thread id"].to_i.zero? }
    end

    def each_live_stack = @profile.samples.each { yield _1.frames.map(&:name), _1.values[:inuse_space] }

    # With a timeline: yields the time stamp and the frames of each tick that found a thread running.
    def each_tick
      @profile.samples.each do |sample|
        state, time_ns = sample.labels.values_at("state", "end_timestamp_ns")
        yield time_ns, ruby_frames(sample) if time_ns && state == "running" && sample.values[:samples].positive?
      end
    end

    private

    def ruby_frames(sample) = sample.frames.reject(&:native?).map { |frame| [frame.name, frame.file, frame.line] }
  end
end
