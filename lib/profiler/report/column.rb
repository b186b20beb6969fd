# frozen_string_literal: true

require_relative "caption"
require_relative "table"

module Profiler
  module Report
    # A column of a Section. Its block turns an entry into a Cell.
    class Column
      # `share` draws a bar in the viewer. `link` is the viewer's state after a click, such as
      # `{ view: "flame", metric: :wall, filters: [[key, value]] }`.
      Cell = Struct.new(:text, :look, :share, :link)
      NOTHING = Cell.new("-", :dim).freeze

      class << self
        # The block returns a number in this unit, or nil.
        def amount(title, unit, optional: false)
          new(title, :number, optional:) do |entry|
            value = yield entry
            value.nil? || value.zero? ? NOTHING : Cell.new(Units.amount(value, unit))
          end
        end

        def time(title, optional: false, &value) = amount(title, "nanoseconds", optional:, &value)
        def count(title, optional: false, &value) = amount(title, "count", optional:, &value)
        def bytes(title, optional: false, &value) = amount(title, "bytes", optional:, &value)

        # A column of amounts with their percentages. The heading shows `total`, so that readers know what 100% is.
        def share(title, unit, total)
          new(title, :share, total: "of #{Units.amount(total, unit)}") do |entry|
            value = yield entry
            Cell.new(Units.amount(value, unit), Table.heat(value, total), total.zero? ? 0.0 : value.fdiv(total))
          end
        end

        # `link` takes an entry and returns its Cell's link, or nil.
        def text(title, look: nil, link: nil, optional: false)
          new(title, :text, optional:) { |entry| Cell.new(yield(entry).to_s, look, nil, link&.call(entry)) }
        end

        # A column with an entry's `file` and `line`, linked to the source. The block returns the link's
        # metric and filters.
        def place(title = "Where", look: :bold)
          link = ->(entry) { source_link(entry, yield(entry)) }
          text(title, look:, link:) { |entry| Caption.line(entry) }
        end

        def source_link(line, choice) = line[:file] && { view: "source", **line.slice(:file, :line), **choice }
      end

      attr_reader :title, :kind, :total

      # `kind` is :number, :share or :text. The text report drops `optional` columns, the last first, to fit its width.
      def initialize(title, kind, total: nil, optional: false, &cell)
        @title = title
        @kind = kind
        @total = total
        @optional = optional
        @cell = cell
      end

      def optional? = @optional
      def cell(entry) = @cell.call(entry)
      def to_h = { title:, kind:, total: }.compact

      # In the text report, a percentage has a column of its own.
      def titles = [title, total].compact

      def table_cells(entry)
        own = cell(entry)
        percent = own.share&.then { |share| [Units.percent(share, 1), own.look || :dim] if kind == :share }
        [[own.text, own.look], percent].compact
      end
    end
  end
end
