# frozen_string_literal: true

require_relative "caption"
require_relative "comparison"
require_relative "table"

module Profiler
  module Report
    # What grew and what shrank, as text or for scripts.
    class ComparisonReport
      def initialize(comparisons, limit:)
        @comparisons = comparisons
        @limit = limit
      end

      def render(style)
        sections = @comparisons.flat_map do |comparison|
          grew, shrank = comparison.changes.partition { |change| change.delta.positive? }
          [[headline(comparison, style)], *section("Grew", comparison.metric, grew, style),
           *section("Shrank", comparison.metric, shrank, style)]
        end
        "#{sections.map { |lines| lines.join("\n") }.join("\n\n")}\n"
      end

      def to_h
        @comparisons.to_h do |comparison|
          methods = comparison.changes.first(@limit).map do |change|
            { name: change.frame&.name, file: change.frame&.file, **change.to_h }
          end
          [comparison.metric.name, { unit: comparison.metric.unit, total: comparison.total.to_h, methods: }]
        end
      end

      private

      def headline(comparison, style)
        metric = comparison.metric
        total = comparison.total
        verdict = total.delta.zero? ? "no change" : "#{signed(metric, total)} (#{relative(total)})"
        verdict += ", within noise" if total.noise? && !total.delta.zero?
        "#{style.heading("#{metric.title} #{metric.show(total.before)} -> #{metric.show(total.after)}")}   " \
          "#{style.paint(verdict, look(total))}"
      end

      def section(title, metric, changes, style)
        return [] if changes.empty?

        table = Table.new(numbers: ["Before", "After", "Change", "", ""], texts: %w[Method Where])
        changes.first(@limit).each { |change| table.add(cells(metric, change)) }
        [[style.heading("#{title}, by self"), *table.lines(style)]]
      end

      def cells(metric, change)
        frame = change.frame
        [metric.show(change.before), metric.show(change.after), [signed(metric, change), look(change)],
         [relative(change), look(change)], [change.noise? ? "~noise" : "", :dim],
         *(frame ? [Caption.name(frame), Caption.place(frame, frame.first_line)] : ["", ""])]
      end

      def signed(metric, change) = "#{"+" if change.delta.positive?}#{metric.show(change.delta)}"

      def relative(change)
        percent = change.percent
        return "new" unless percent

        change.after.zero? ? "gone" : format("%+.1f%%", percent)
      end

      def look(change)
        return :dim if change.noise?

        change.delta.positive? ? :red : :green
      end
    end
  end
end
