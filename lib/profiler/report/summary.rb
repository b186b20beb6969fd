# frozen_string_literal: true

require_relative "analysis"
require_relative "caption"
require_relative "thread_table"

module Profiler
  module Report
    # The text report.
    class Summary
      def initialize(analysis, style = Style.new)
        @analysis = analysis
        @style = style
        @limit = analysis.limit
      end

      def render
        body = @analysis.profile.samples.empty? ? [["No samples."]] : [*(groups || overview), *threads]
        warning = @analysis.too_few_samples&.then { |text| @style.paint(Style.escape(text), :yellow) }
        "#{[[headline, *warning], *body].map { |lines| lines.join("\n") }.join("\n\n")}\n"
      end

      private

      def headline
        profile = @analysis.profile
        shown = (@analysis.metrics + @analysis.metrics_among(Metric::ALLOCATIONS + Metric::HEAP)).uniq(&:name)
        totals = shown.map { |metric| "#{metric.title} #{metric.show(@analysis.total(metric))}" }
        notes = [*extent(profile), *profile.period_ns&.nonzero?&.then { |period| "#{Units.duration(period)} interval" }]
        "#{@style.heading(totals.join("   "))}   #{@style.note(notes.join(", "))}".strip
      end

      def extent(profile)
        processes = profile.threads.map(&:pid).uniq.size
        threads = profile.threads.count { |thread| thread.id != 0 } # 0 stands for the threads that Ruby does not know.
        samples = profile.totals[:samples]
        [("#{Units.duration(profile.duration_ns)} recorded" if profile.duration_ns.positive?),
         (Units.plural(samples, "sample") if samples),
         (Units.plural(threads, "thread") if threads.positive?),
         ("#{Units.count(processes)} processes" if processes > 1)].compact
      end

      def overview
        methods = @analysis.by_method
        [method_section("Hottest methods, by self", methods, methods.hottest(@limit), &:own),
         method_section("Hottest methods, by total (with what they call)", methods, methods.heaviest(@limit), &:total),
         line_section("Hottest lines (with the C methods they call)", @analysis.metrics),
         memory_section("Allocations", Metric::ALLOCATIONS), memory_section("Live heap", Metric::HEAP)].compact
      end

      def groups
        all = @analysis.groups or return
        sections = all.first(@limit).filter_map do |title, tally|
          method_section("#{title}: #{group_totals(tally)}", tally, tally.hottest(@limit), &:own)
        end
        rest = all.size - @limit
        rest.positive? ? sections + [[@style.note("and #{rest} more; raise --limit to see them")]] : sections
      end

      def group_totals(tally)
        tally.metrics.each_with_index.map do |metric, index|
          share = Units.percent(tally.totals[index], @analysis.total(metric))
          "#{metric.title} #{metric.show(tally.totals[index])}#{" (#{share})" unless share.empty?}"
        end.join(", ")
      end

      def method_section(title, tally, rows)
        section(title, tally, rows.map { |row| [yield(row), row.frame, row.frame.first_line] })
      end

      def memory_section(title, names)
        metrics = @analysis.metrics_among(names - @analysis.metrics.map(&:name))
        line_section(title, metrics) if metrics.any?
      end

      def line_section(title, metrics)
        tally = @analysis.by_line(metrics)
        section(title, tally, tally.hottest(@limit).map { |row| [row.own, row.frame, row.frame.line] })
      end

      def section(title, tally, entries)
        return if entries.empty?

        table = Table.new(numbers: tally.metrics.flat_map { |metric| [metric.title, ""] }, texts: %w[Method Where])
        entries.each do |values, frame, line|
          measures = tally.metrics.each_with_index.flat_map do |metric, index|
            Table.measure(metric, values[index], tally.totals[index])
          end
          table.add([*measures, Caption.name(frame), Caption.place(frame, line)])
        end
        [@style.heading(title), *table.lines(@style)]
      end

      def threads
        timed = @analysis.threads.select { |thread| thread.cpu_ns || thread.wall_ns }
        return [] if timed.empty?

        [[@style.heading("Threads (CPU without GC)"), *ThreadTable.new(timed).lines(@style, @limit)]]
      end
    end
  end
end
