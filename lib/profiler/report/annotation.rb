# frozen_string_literal: true

require_relative "analysis"
require_relative "caption"
require_relative "rss_account"
require_relative "sources"
require_relative "table"

module Profiler
  module Report
    # Source lines with what they cost beside them, the hottest file first.
    class Annotation
      def initialize(analysis, sources, style, context: 2, file: nil)
        @limit = analysis.limit
        @sources = sources
        @style = style
        @context = context
        @file = file
        memory = analysis.metrics_among(Metric::ALLOCATIONS + [:inuse_space])
        memory += analysis.metrics_among(%i[rss_growth peak_space]) if RssAccount.of(analysis.profile.memory)
        @tally = analysis.by_line((analysis.metrics + memory).uniq(&:name))
        @ranking_size = analysis.metrics.size
      end

      def render
        files = ranked_files
        raise Error, "the profile has no source lines#{" in a file matching #{@file}" if @file}" if files.empty?

        sections = files.first(@limit).map { |path, rows| section(path, rows) }
        rest = files.size - @limit
        sections << [@style.note("and #{Units.plural(rest, "more file")}; see --limit and --file")] if rest.positive?
        "#{sections.map { |lines| lines.join("\n") }.join("\n\n")}\n"
      end

      private

      def ranked_files
        wanted = @tally.rows.group_by { |row| row.frame.file }.select { |path, _| path.include?(@file.to_s) }
        wanted.sort_by { |path, rows| [-@tally.share(own(rows).first(@ranking_size)), path] }
      end

      def own(rows) = rows.map(&:own).transpose.map(&:sum)

      def section(path, rows)
        source = @sources.lines(path)
        by_number = rows.to_h { |row| [row.frame.line, row] }
        table = Table.new(numbers: [*titles, "Line"], texts: [""])
        runs(by_number.keys, source).each_with_index do |numbers, index|
          table.add([*cells(nil), ["...", :dim], ""]) if source && index.positive?
          numbers.each { |number| table.add(line_cells(number, by_number[number], source)) }
        end
        [heading(path, own(rows)), *warning(source, by_number.keys), *table.lines(@style, shorten: false)]
      end

      def titles
        @tally.metrics.flat_map { |metric| metric.memory? ? [metric.title] : ["#{metric.title} self", "total"] }
      end

      def heading(path, values)
        parts = @tally.metrics.each_with_index.filter_map do |metric, index|
          next if values[index].zero?

          "#{metric.title} #{metric.show(values[index])} (#{Units.percent(values[index], @tally.totals[index])})"
        end
        "#{@style.heading(Caption.path(path))}   #{@style.note(parts.join(", "))}".rstrip
      end

      def warning(source, numbers)
        return [@style.note("  No Ruby source found here; see --source-directory.")] unless source

        numbers.all?(..source.size) ? [] : [@style.note("  The file has changed since the profile.")]
      end

      # Returns the line numbers to show, in runs of consecutive lines.
      def runs(numbers, source)
        last = source ? source.size : 0
        around = numbers.sort.each_with_object([0]) do |number, shown|
          shown.concat(([number - @context, shown.fetch(-1) + 1].max..[number + @context, last].min).to_a)
        end
        (around.drop(1) | numbers).sort.slice_when { |previous, number| number > previous + 1 }.to_a
      end

      def line_cells(number, row, source)
        text = source && number <= source.size ? source.fetch(number - 1).gsub("\t", "    ") : row&.frame&.name.to_s
        [*cells(row), [number.to_s, :dim], [text, row ? nil : :dim]]
      end

      def cell(metric, value, look) = value.zero? ? "" : [metric.show(value), look]

      def cells(row)
        @tally.metrics.each_with_index.flat_map do |metric, index|
          own, total = row ? [row.own[index], row.total[index]] : [0, 0]
          pair = [cell(metric, own, Table.heat(own, @tally.totals[index])), cell(metric, total, :dim)]
          pair.take(metric.memory? ? 1 : 2)
        end
      end
    end
  end
end
