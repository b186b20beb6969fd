# frozen_string_literal: true

require "rperf"

module Contenders
  # rperf, in the mode that sees every thread's wall time unless told otherwise.
  class Rperf
    def modes = %i[cpu wall]
    def start(interval_ms:, mode: :wall) = ::Rperf.start(frequency: (1000.0 / interval_ms).round, mode:, inherit: false)
    def stop = @data = ::Rperf.stop
    def write(path) = ::Rperf.save(path, @data, format: :pprof)
    def each_sample = @data[:aggregated_samples].each { |frames, time_ns| yield frames.map(&:last), time_ns, time_ns }
  end
end
