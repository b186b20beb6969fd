# frozen_string_literal: true

require_relative "analysis"
require_relative "caption"
require_relative "table"

module Profiler
  module Report
    # The text report's tables of methods and lines, including those of libraries. Each table is an
    # Array of lines, or nil.
    class MethodTables
      def initialize(analysis, style)
        @analysis = analysis
        @style = style
        @limit = analysis.limit
      end

      def whole
        [by_self("Hottest methods, by self", @analysis.by_own_method), by_total(@analysis.by_method),
         by_line("Hottest lines (with the C methods they call)", @analysis.metrics),
         memory("Allocations", Metric::ALLOCATIONS), memory("Live heap", Metric::HEAP)]
      end

      def groups
        all = @analysis.groups || []
        shown = all.first(@limit)
        totals = @analysis.place_totals
        sections = totals ? [places(shown, totals)] : shown.map { |title, own| by_self("#{title}: #{sums(own)}", own) }
        rest = all.size - @limit
        rest.positive? ? sections + [[@style.note("and #{rest} more; raise --limit to see them")]] : sections
      end

      private

      def places(groups, totals)
        metrics = @analysis.metrics
        wholes = metrics.map { |metric| @analysis.total(metric) }
        rows = groups.map { |name, tally| place_cells(name, tally, totals.fetch(name, tally.totals)) }
        numbers = titles(metrics, wholes) + metrics.map { |metric| "#{metric.title} total" }
        [@style.heading("By #{@analysis.by} (a total includes what it calls or loads)"), *place_lines(numbers, rows)]
      end

      # If the table is too wide, the column of hottest methods is dropped, because the groups' names matter more.
      def place_lines(numbers, rows)
        tables = [[@analysis.by.to_s.capitalize, "Hottest method"], [@analysis.by.to_s.capitalize]].map do |texts|
          Table.new(numbers:, texts:).tap { |table| rows.each { table.add(_1.first(numbers.size + texts.size)) } }
        end
        (tables.find { |table| table.fits?(@style.width) } || tables.fetch(-1)).lines(@style)
      end

      def place_cells(name, tally, total)
        metrics = tally.metrics
        [*measures(metrics, tally.totals, metrics.map { |metric| @analysis.total(metric) }),
         *metrics.each_with_index.map { |metric, at| metric.show(total[at]) },
         @analysis.by == "file" ? Caption.path(name) : name, hottest_method(tally)]
      end

      # A marker such as "(marking)" says nothing about the gem, file or class, so it is the last resort.
      def hottest_method(tally)
        frames = tally.hottest(tally.rows.size).map(&:frame)
        (frames.find { |frame| Origin.of(frame) != :marker } || frames.first)&.name.to_s
      end

      def sums(tally)
        tally.metrics.each_with_index.map do |metric, index|
          share = Units.percent(tally.totals[index], @analysis.total(metric))
          "#{metric.title} #{metric.show(tally.totals[index])}#{" (#{share})" unless share.empty?}"
        end.join(", ")
      end

      def by_self(title, tally)
        section(title, tally, tally.hottest(@limit).map do |row|
          cells(tally, row.own, row.frame, row.frame.first_line)
        end)
      end

      def by_total(tally)
        rows = @analysis.chains(tally).map do |chain|
          row = chain.find { |each| Origin.of(each.frame) == :app } || chain.fetch(0)
          cells(tally, row.total, row.frame, row.frame.first_line) << [chain.one? ? "" : "+#{chain.size - 1}", :dim]
        end
        section("Hottest methods, by total (with what they call; +N more in one chain of calls)", tally, rows, "")
      end

      def memory(title, names)
        metrics = @analysis.metrics_among(names - @analysis.metrics.map(&:name))
        by_line(title, metrics) if metrics.any?
      end

      def by_line(title, metrics)
        tally = @analysis.by_line(metrics)
        section(title, tally, tally.hottest(@limit).map { |row| cells(tally, row.own, row.frame, row.frame.line) })
      end

      def cells(tally, values, frame, line)
        [*measures(tally.metrics, values, tally.totals), Caption.name(frame), Caption.place(frame, line)]
      end

      def measures(metrics, values, wholes)
        metrics.each_with_index.flat_map { |metric, index| Table.measure(metric, values[index], wholes[index]) }
      end

      def titles(metrics, wholes)
        metrics.each_with_index.flat_map do |metric, at|
          [metric.title, wholes[at].zero? ? "" : "of #{metric.show(wholes[at])}"]
        end
      end

      def section(title, tally, rows, *more)
        Table.section(title, @style, rows, numbers: titles(tally.metrics, tally.totals),
                                           texts: ["Method", "Where", *more])
      end
    end
  end
end
