# frozen_string_literal: true

module Profiler
  module Formats
    class Firefox
      # One thread's sample table. The viewer draws a row from its time up to the next row, and reads a row's CPU as
      # spent since the row before. So a sample's row is at its start, and the following row carries its CPU.
      class Samples
        def initialize(scale, stacks)
          @scale = scale
          @stacks = stacks
          @rows = []
          @cpu_ns = 0
        end

        def table(samples)
          reached_ns = @scale.start_ns
          samples.each do |sample, end_ns|
            start_ns = [end_ns - @scale.length_ns(sample), reached_ns].max
            close(reached_ns) if start_ns - reached_ns > @scale.interval_ns
            add(@stacks.index(sample), start_ns, @scale.weight(sample), sample.values.fetch(:cpu, 0))
            reached_ns = [end_ns, start_ns].max
          end
          close(reached_ns)
          columns
        end

        private

        def add(stack, epoch_ns, weight, cpu_ns)
          @rows << [stack, @scale.time(epoch_ns), weight, @cpu_ns]
          @cpu_ns = cpu_ns
        end

        # A weightless row ends the last sample, before a gap or at the end.
        def close(epoch_ns)
          last = @rows.last
          add(last[0], epoch_ns, 0, 0) if last
        end

        def columns
          stack, time, weight, cpu = Array.new(4) { |column| @rows.map { |row| row[column] } }
          table = { length: @rows.size, stack:, time:, weight:, weightType: @scale.weight_type }
          @scale.cpu? ? table.merge(threadCPUDelta: cpu) : table
        end
      end
    end
  end
end
