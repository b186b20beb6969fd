# frozen_string_literal: true

require_relative "../../lib/profiler"

module Contenders
  # This checkout, measuring CPU, wall and GC time together.
  class Ours
    def modes = [:both]
    def start(mode: :both, **options) = Profiler.start(time_mode: mode, **options)
    def stop = @profile = Profiler.stop
    def write(path) = @profile.write(path, format: :pprof)

    def each_sample
      @profile.samples.each { |sample| yield sample.frames.map(&:name), *sample.values.values_at(:cpu, :wall) }
    end
  end
end
