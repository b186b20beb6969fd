# frozen_string_literal: true

require "stackprof"

module Contenders
  # StackProf, keeping whole stacks.
  class Stackprof
    def modes = %i[cpu wall]
    def start(interval_ms:, mode: :cpu) = StackProf.start(mode:, interval: (interval_ms * 1000).round, raw: true)
    def write(path) = File.binwrite(path, Marshal.dump(@results))

    def stop
      StackProf.stop
      @results = StackProf.results
    end

    # Each entry of `raw` is a depth, that many frames from the root, and a count.
    def each_sample
      raw = @results.fetch(:raw, []).dup
      until raw.empty?
        names = raw.shift(raw.shift).reverse.map { |id| @results.dig(:frames, id, :name) }
        time_ns = raw.shift * @results[:interval] * 1000
        yield names, time_ns, time_ns
      end
    end

    # `raw_lines` has the layout of `raw`.
    def each_cpu_stack
      entries = @results.fetch(:raw, []).zip(@results.fetch(:raw_lines, []))
      until entries.empty?
        stack = entries.shift(entries.shift.first).reverse
        yield stack.map { |id, line| [*@results.dig(:frames, id).values_at(:name, :file), line] }, entries.shift.first
      end
    end
  end
end
