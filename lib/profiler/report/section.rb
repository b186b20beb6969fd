# frozen_string_literal: true

require_relative "column"
require_relative "table"

module Profiler
  module Report
    # A table of the first screen, described once for the text report and the viewer. Columns of numbers come first.
    class Section
      attr_reader :id, :title, :weight, :entries

      # `weight` ranks the section: see Topic. A section without entries is left out.
      def initialize(id, title, entries, columns, weight:)
        @id = id
        @title = title
        @entries = entries
        @columns = columns.compact
        @weight = weight
      end

      def lines(style, rows = entries.size)
        shown = entries.first(rows)
        columns = @columns.dup
        while (spare = columns.rindex(&:optional?)) && !table(columns, shown).fits?(style.width)
          columns.delete_at(spare)
        end
        [style.heading(title), *table(columns, shown).lines(style)]
      end

      def to_h
        { id:, title:, columns: @columns.map(&:to_h),
          rows: entries.map { |entry| @columns.map { |column| column.cell(entry).to_h.compact } } }
      end

      private

      def table(columns, shown)
        texts, numbers = columns.partition { |column| column.kind == :text }
        table = Table.new(numbers: numbers.flat_map(&:titles), texts: texts.flat_map(&:titles))
        shown.each { |entry| table.add((numbers + texts).flat_map { |column| column.table_cells(entry) }) }
        table
      end
    end
  end
end
