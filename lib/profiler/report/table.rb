# frozen_string_literal: true

require_relative "style"
require_relative "units"

module Profiler
  module Report
    # Aligned columns. A cell is a String, or a String with its look.
    class Table
      # A longer cell pushes its own row's next column aside, and no other row's.
      MAX_COLUMN_WIDTH = 56
      HOT_SHARE = 0.2
      WARM_SHARE = 0.05

      # The two cells of a measurement: how much, and what share of the whole.
      def self.measure(metric, value, whole)
        return [["-", :dim], ""] if value.zero?

        look = heat(value, whole)
        [[metric.show(value), look], [Units.percent(value, whole), look || :dim]]
      end

      # A titled table as lines, or nil if it has no rows.
      def self.section(title, style, rows, numbers:, texts:)
        return if rows.empty?

        table = new(numbers:, texts:)
        rows.each { |cells| table.add(cells) }
        [style.heading(title), *table.lines(style)]
      end

      def self.join(sections) = "#{sections.compact.map { |lines| lines.join("\n") }.join("\n\n")}\n"

      def self.heat(value, whole)
        share = whole.zero? ? 0.0 : value.fdiv(whole)
        return :red if share >= HOT_SHARE

        :yellow if share >= WARM_SHARE
      end

      # Columns under `numbers` are aligned to the right, and are followed by those under `texts`.
      def initialize(numbers:, texts:)
        @number_count = numbers.size
        @rows = []
        add((numbers + texts).map { |title| [title, :dim] })
      end

      def add(cells)
        @rows << cells.map { |cell| cell.is_a?(String) ? [Style.escape(cell), nil] : [Style.escape(cell[0]), cell[1]] }
      end

      def lines(style)
        widths = column_widths
        @rows.map do |row|
          cells = row.each_with_index.map do |(text, look), column|
            padding = " " * [widths.fetch(column) - text.size, 0].max
            column < @number_count ? padding + style.paint(text, look) : style.paint(text, look) + padding
          end
          "  #{cells.join("  ")}".rstrip
        end
      end

      private

      def column_widths
        @rows.transpose.map { |column| column.map { |text, _| text.size }.select { _1 <= MAX_COLUMN_WIDTH }.max || 0 }
      end
    end
  end
end
