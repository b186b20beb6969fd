# frozen_string_literal: true

module Profiler
  module Report
    # Samples summed by method or by source line. A row counts a sample once, however often the stack passes it.
    class Tally
      # `own` is what was spent in the row itself, `total` that with all it called, in the order of the metrics.
      class Row
        attr_reader :frame, :own, :total

        def initialize(frame, size)
          @frame = frame
          @own = Array.new(size, 0)
          @total = Array.new(size, 0)
          @counted = nil
          @largest = 0
        end

        # A line can be in several methods, as a one-line `def` is. The largest sample names it.
        def add_own(frame, values)
          values.each_with_index { |value, index| @own[index] += value }
          return unless values.sum > @largest

          @largest = values.sum
          @frame = frame
        end

        def add_total(values)
          return if @counted.equal?(values)

          @counted = values
          values.each_with_index { |value, index| @total[index] += value }
        end
      end

      class << self
        def by_method(samples, metrics) = new(samples, metrics) { |frame| [frame.name, frame.file] }

        # What a C method spends belongs to the line that called it. Native lines count only where there is no Ruby.
        def by_line(samples, metrics)
          ruby = samples.any? { |sample| sample.frames.any? { |frame| !frame.native? && source_line?(frame) } }
          new(samples, metrics) { |frame| [frame.file, frame.line] if source_line?(frame) && !(ruby && frame.native?) }
        end

        private

        def source_line?(frame) = frame.line.positive? && !frame.file.empty? && !frame.file.start_with?("<internal:")
      end

      attr_reader :metrics, :totals

      # The block gives the key of a frame's row, or nil to pass over the frame.
      def initialize(samples, metrics, &key)
        @metrics = metrics
        @totals = Array.new(metrics.size, 0)
        @key = key
        @rows = {}
        @rows_by_frame = {}
        @rows_by_frame.compare_by_identity
        samples.each { |sample| add(sample.frames, metrics.map { |metric| sample.values.fetch(metric.name, 0) }) }
      end

      def rows = @rows.values
      def [](key) = @rows[key]
      def keys = @rows.keys

      def hottest(limit) = top(limit, &:own)
      def heaviest(limit) = top(limit, &:total)

      # The largest share in any metric, so that a method that only waits can rank as high as one that only uses CPU.
      def share(values)
        values.each_with_index.map { |value, at| totals[at].zero? ? 0.0 : value.fdiv(totals[at]).abs }.max || 0.0
      end

      private

      def top(limit)
        rows.reject { |row| yield(row).all?(&:zero?) }
            .sort_by { |row| [-share(yield(row)), -share(row.own), row.frame.name, row.frame.line] }.first(limit)
      end

      def add(frames, values)
        return if values.all?(&:zero?)

        values.each_with_index { |value, index| @totals[index] += value }
        owned = false
        frames.each do |frame|
          row = @rows_by_frame.fetch(frame) { @rows_by_frame[frame] = row_for(frame) }
          next unless row

          row.add_own(frame, values) unless owned
          owned = true
          row.add_total(values)
        end
      end

      def row_for(frame)
        key = @key.call(frame)
        @rows[key] ||= Row.new(frame, metrics.size) if key
      end
    end
  end
end
