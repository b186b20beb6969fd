# frozen_string_literal: true

require_relative "style"
require_relative "units"

module Profiler
  module Report
    # Aligned columns, whose texts are shortened to fit the width. A cell is a String, or a String with its look.
    class Table
      # A name that is shortened to less than this is hard to recognise.
      READABLE_WIDTH = 28
      LEAST_WIDTH = 8
      GAP = "  "
      HOT_SHARE = 0.2
      WARM_SHARE = 0.05

      # Returns the two cells of a measurement: the amount, and its share of the whole.
      def self.measure(metric, value, whole)
        return [["-", :dim], ""] if value.zero?

        look = heat(value, whole)
        [[metric.show(value), look], [Units.percent(value, whole), look || :dim]]
      end

      # Returns the lines of a titled table, or nil if it has no rows.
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

      def fits?(width, readable: READABLE_WIDTH)
        span(column_widths.each_with_index.map { |own, at| at < @number_count ? own : [own, readable].min }) <= width
      end

      def lines(style, shorten: true)
        widths = shorten ? narrowed(column_widths, style.width) : column_widths
        @rows.map do |row|
          cells = row.each_with_index.filter_map do |(text, look), column|
            pad(style, text, look, widths.fetch(column), column < @number_count) if widths.fetch(column).positive?
          end
          "#{GAP}#{cells.join(GAP)}".rstrip
        end
      end

      private

      def column_widths = @rows.transpose.map { |column| column.map { |text, _| Text.width(text) }.max || 0 }
      def span(widths) = widths.sum { |width| width.zero? ? 0 : GAP.size + width }

      # The widest text columns are narrowed first. A path that loses a whole directory frees room for
      # the other columns.
      def narrowed(widths, room)
        return widths if span(widths) <= room

        too_wide = (LEAST_WIDTH..room).bsearch { |most| span(capped(widths, most)) > room }
        capped(widths, [(too_wide || (room + 1)) - 1, LEAST_WIDTH].max.to_i)
      end

      def capped(widths, most)
        widths.each_with_index.map do |own, at|
          next own if at < @number_count || own <= most

          @rows.map { |row| Text.width(Text.shorten(row.fetch(at).first, most)) }.max.to_i
        end
      end

      def pad(style, text, look, width, right)
        shown = Text.shorten(text, width)
        padding = " " * (width - Text.width(shown))
        right ? padding + style.paint(shown, look) : style.paint(shown, look) + padding
      end
    end
  end
end
