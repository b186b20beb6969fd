# frozen_string_literal: true

require_relative "selection"

module Profiler
  module Report
    # Samples summed by method or by source line. A row counts a sample once, however often the stack passes it.
    class Tally
      # `own` has the row's self values, and `total` its values including callees, both in the order of the metrics. A
      # line can be in several methods, as a one-line `def` is, so `frame` comes from the row's largest sample.
      Row = Struct.new(:frame, :own, :total, :largest_sample)
      METHOD = ->(frame) { [frame.name, frame.source.key] }

      class << self
        def by_method(selection, metrics) = of(selection, metrics, METHOD)
        def by_line(selection, metrics) = of(selection, metrics, line_key(selection))

        # `key_of` returns the key of a frame's row, or nil to skip the frame.
        def of(selection, metrics, key_of)
          by_group(selection.ungrouped, metrics, key_of).fetch(true) { new(metrics, metrics.map { 0 }) }
        end

        def by_group(selection, metrics, key_of)
          names = metrics.map(&:name)
          tallies = selection.sums.transform_values { |sums| new(metrics, names.map { |name| sums[name] }) }
          selection.each_row(names, key_of) do |group, frame, own, total, sample|
            tallies.fetch(group).rows << Row.new(frame, own, total, sample)
          end
          tallies
        end

        # A C method is charged to the line that called it. Native lines count only if the profile has no Ruby lines.
        def line_key(selection)
          ruby = selection.frames.any? { |frame| !frame.native? && source_line?(frame) }
          ->(frame) { [frame.file, frame.line] if source_line?(frame) && !(ruby && frame.native?) }
        end

        private

        def source_line?(frame) = frame.line.positive? && !frame.file.empty? && !frame.file.start_with?("<internal:")
      end

      attr_reader :metrics, :totals, :rows

      def initialize(metrics, totals)
        @metrics = metrics
        @totals = totals
        @rows = []
        @by_first = false
      end

      def hottest(limit) = top(limit, &:own)
      def heaviest(limit) = top(limit, &:total)

      # Returns the largest share in any metric, so that a method that only waits can rank as high as one
      # that only uses CPU.
      def share(values) = shares(values).max || 0.0

      # The first metric decides, and the others only break its ties.
      def rank_by_first = tap { @by_first = true }
      def rank(values) = [@by_first ? -shares(values).fetch(0) : 0.0, -share(values)]

      private

      def shares(values)
        values.each_with_index.map { |value, at| totals[at].zero? ? 0.0 : value.fdiv(totals[at]).abs }
      end

      def top(limit)
        rows.reject { |row| yield(row).all?(&:zero?) }
            .sort_by { |row| [*rank(yield(row)), *rank(row.own), row.frame.name, row.frame.line] }.first(limit)
      end
    end
  end
end
