# frozen_string_literal: true

require_relative "caption"
require_relative "comparison"
require_relative "section"

module Profiler
  module Report
    # What grew and what shrank, as text, for the viewer or for scripts.
    class ComparisonReport
      NO_LINES = "Lines are not compared: these profiles do not both record the content of the application's lines."

      def initialize(comparisons, limit:)
        @comparisons = comparisons
        @limit = limit
      end

      def render(style)
        parts = @comparisons.flat_map do |comparison|
          [[headline(comparison, style)], *sections(comparison).map { |section| section.lines(style) }]
        end
        Table.join([*parts, *notes.map { |note| style.paragraph(note, :dim) }])
      end

      def notes = @comparisons.all? { _1.compares_lines? || _1.methods_changed.empty? } ? [] : [NO_LINES]

      def sections(comparison)
        grew, shrank = comparison.methods_changed.partition { |change| change.delta.positive? }
        [endpoints(comparison), methods_in(:grew, "Grew, by self", comparison, grew),
         methods_in(:shrank, "Shrank, by self", comparison, shrank), lines(comparison)].reject { _1.entries.empty? }
      end

      def headline(comparison, style)
        metric = comparison.metric
        total = comparison.total
        verdict = total.delta.zero? ? "no change" : "#{signed(metric, total)} (#{relative(total)})"
        verdict += ", within noise" if total.noise? && !total.delta.zero?
        "#{style.heading("#{metric.title} #{metric.show(total.before)} -> #{metric.show(total.after)}")}   " \
        "#{style.paint(verdict, look(total))}   #{style.note(basis(comparison))}".rstrip
      end

      def to_h = @comparisons.to_h { |comparison| [comparison.metric.name, data(comparison)] }

      private

      def data(comparison)
        methods = entries(comparison.methods_changed) { |frame| { name: frame.name, file: frame.file } }
        lines = entries(comparison.lines_changed) { |line| line_fields(line) }
        sides = { before: comparison.before, after: comparison.after }
        { unit: comparison.metric.unit, total: comparison.total.to_h, methods:, lines:,
          runs: sides.transform_values { |side| side.profiles.size },
          **(comparison.after.per_request?(comparison.metric) ? per_request(comparison, sides) : {}) }
      end

      def line_fields(line)
        { name: line.frame.name, file: line.file, line: line.number,
          **(line.number ? {} : { was_line: line.frame.line }) }
      end

      def per_request(comparison, sides)
        endpoints = entries(comparison.endpoints_changed) { |name| { name: } }
        { requests: sides.transform_values(&:requests), endpoints: }
      end

      def entries(changes) = changes.first(@limit).map { |change| yield(change.subject).merge(change.to_h) }

      def basis(comparison)
        sides = [comparison.before, comparison.after]
        if comparison.after.per_request?(comparison.metric)
          return "per request, of #{sides.map { |side| Units.count(side.requests) }.join(" and ")}"
        end

        [("the mean of #{sides.map { _1.profiles.size }.join(" and of ")} runs" unless sides.all? { _1.profiles.one? }),
         ("without idle waits" if sides.any? { |side| side.folds_idle?(comparison.metric) })].compact.join(", ")
      end

      def endpoints(comparison)
        changes = comparison.endpoints_changed if comparison.after.per_request?(comparison.metric)
        section(:endpoints, "Endpoints", comparison, changes.to_a, [Column.text("Endpoint") { _1[:change].subject }])
      end

      def methods_in(id, title, comparison, changes)
        link = lambda do |frame|
          { view: "flame", metric: comparison.metric.name, method: [FrameName.method_of(frame.name), frame.file] }
        end
        name = text_column("Method") { |frame| [*Caption.name(frame), link.call(frame)] }
        section(id, title, comparison, changes, [name, text_column("Where") { Caption.place(_1, _1.first_line) }])
      end

      def lines(comparison)
        place = text_column("Where") do |line|
          next ["#{Caption.path(line.file)} (was line #{line.frame.line})", :dim] unless line.number

          ["#{Caption.path(line.file)}:#{line.number}", :dim,
           { view: "source", metric: comparison.metric.name, file: line.file, line: line.number }]
        end
        section(:lines, "Lines that changed most", comparison, comparison.lines_changed,
                [text_column("Method") { |line| Caption.name(line.frame) }, place])
      end

      # The block returns the text, look and link of a change's subject.
      def text_column(title)
        Column.new(title, :text) do |entry|
          text, look, link = yield entry[:change].subject
          Column::Cell.new(text, look, nil, link)
        end
      end

      def section(id, title, comparison, changes, names)
        entries = changes.first(@limit).map { |change| { change: } }
        Section.new(:"#{comparison.metric.name}-#{id}", title, entries, amounts(comparison.metric) + names, weight: 0.0)
      end

      def amounts(metric)
        [number_column("Before") { [metric.show(_1.before)] }, number_column("After") { [metric.show(_1.after)] },
         number_column("Change") { [signed(metric, _1), look(_1)] }, number_column("") { [relative(_1), look(_1)] },
         number_column("") { [_1.noise? ? "~noise" : "", :dim] }]
      end

      def number_column(title)
        Column.new(title, :number) do |entry|
          text, look = yield entry[:change]
          Column::Cell.new(text, look)
        end
      end

      def signed(metric, change) = "#{"+" if change.delta.positive?}#{metric.show(change.delta)}"

      # An endpoint is never new or gone, because it is compared only if both sides served it.
      def relative(change)
        percent = change.percent
        endpoint = change.subject.is_a?(String)
        return endpoint ? "" : "new" unless percent

        change.after.zero? && !endpoint ? "gone" : format("%+.1f%%", percent)
      end

      def look(change)
        return :dim if change.noise?

        change.delta.positive? ? :red : :green
      end
    end
  end
end
