# frozen_string_literal: true

require_relative "caption"
require_relative "comparison"
require_relative "table"

module Profiler
  module Report
    # What grew and what shrank, as text or for scripts.
    class ComparisonReport
      AMOUNTS = ["Before", "After", "Change", "", ""].freeze

      def initialize(comparisons, limit:)
        @comparisons = comparisons
        @limit = limit
      end

      def render(style)
        sections = @comparisons.flat_map do |comparison|
          grew, shrank = comparison.methods_changed.partition { |change| change.delta.positive? }
          [[headline(comparison, style)], endpoints(comparison, style),
           frames("Grew, by self", comparison.metric, grew, style, &:first_line),
           frames("Shrank, by self", comparison.metric, shrank, style, &:first_line),
           frames("Lines that changed most", comparison.metric, comparison.lines_changed, style, &:line)]
        end
        Table.join(sections)
      end

      def to_h = @comparisons.to_h { |comparison| [comparison.metric.name, data(comparison)] }

      private

      def data(comparison)
        methods = entries(comparison.methods_changed) { |frame| { name: frame.name, file: frame.file } }
        lines = entries(comparison.lines_changed) { |frame| { name: frame.name, file: frame.file, line: frame.line } }
        sides = { before: comparison.before, after: comparison.after }
        { unit: comparison.metric.unit, total: comparison.total.to_h, methods:, lines:,
          runs: sides.transform_values { |side| side.profiles.size },
          **(comparison.after.per_request?(comparison.metric) ? per_request(comparison, sides) : {}) }
      end

      def per_request(comparison, sides)
        endpoints = entries(comparison.endpoints_changed) { |name| { name: } }
        { requests: sides.transform_values(&:requests), endpoints: }
      end

      def entries(changes) = changes.first(@limit).map { |change| yield(change.subject).merge(change.to_h) }

      def headline(comparison, style)
        metric = comparison.metric
        total = comparison.total
        verdict = total.delta.zero? ? "no change" : "#{signed(metric, total)} (#{relative(total)})"
        verdict += ", within noise" if total.noise? && !total.delta.zero?
        "#{style.heading("#{metric.title} #{metric.show(total.before)} -> #{metric.show(total.after)}")}   " \
        "#{style.paint(verdict, look(total))}   #{style.note(basis(comparison))}".rstrip
      end

      def basis(comparison)
        sides = [comparison.before, comparison.after]
        if comparison.after.per_request?(comparison.metric)
          "per request, of #{sides.map { |side| Units.count(side.requests) }.join(" and ")}"
        else
          sides.all? { _1.profiles.one? } ? "" : "the mean of #{sides.map { _1.profiles.size }.join(" and of ")} runs"
        end
      end

      def endpoints(comparison, style)
        return unless comparison.after.per_request?(comparison.metric)

        rows = comparison.endpoints_changed.first(@limit).map { [*amounts(comparison.metric, _1), _1.subject] }
        Table.section("Endpoints", style, rows, numbers: AMOUNTS, texts: ["Endpoint"])
      end

      def frames(title, metric, changes, style)
        rows = changes.first(@limit).map do |change|
          frame = change.subject
          [*amounts(metric, change), Caption.name(frame), Caption.place(frame, yield(frame))]
        end
        Table.section(title, style, rows, numbers: AMOUNTS, texts: %w[Method Where])
      end

      def amounts(metric, change)
        [metric.show(change.before), metric.show(change.after), [signed(metric, change), look(change)],
         [relative(change), look(change)], [change.noise? ? "~noise" : "", :dim]]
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
