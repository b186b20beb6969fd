# frozen_string_literal: true

require_relative "../caption"
require_relative "../table"
require_relative "holders"

module Profiler
  module Report
    module Retained
      # Renders holders as a table, each above its parts. A path is never shortened, because any frame can be the one
      # that matters. It is wrapped in a terminal, and otherwise stays on one line for grep.
      class PathTable
        ARROW = "→"
        INDENT = "  "

        class << self
          # Returns the holders as data for JSON. The block returns a node's figures.
          def data(holders, &figures)
            holders.map do |holder|
              { path: holder.node.path, **yield(holder.node), allocated_at: holder.site&.first,
                allocated_bytes: holder.site&.last, parts: data(holder.parts, &figures) }.compact
            end
          end

          def text(names) = names.join(" #{ARROW} ")

          def place(site)
            file, _, line = site.rpartition(":")
            "#{Caption.path(file)}:#{line}"
          end
        end

        # The block returns a node's cells, one for each column title in `numbers`.
        def initialize(numbers, holders, &cells)
          @numbers = numbers
          @holders = holders
          @cells = cells
        end

        def lines(title, style)
          return if @holders.empty?

          @table = Table.new(numbers: @numbers, texts: ["Path"])
          @room = style.terminal? ? style.width - numbers_width(style) : Float::INFINITY
          @holders.each { |holder| add(holder, 0, 0) }
          [style.heading(title), *@table.lines(style, shorten: false)]
        end

        private

        def numbers_width(style)
          table = Table.new(numbers: @numbers, texts: ["."])
          Holders.flatten(@holders).each { |holder| table.add([*@cells.call(holder.node), "."]) }
          Text.width(table.lines(Style.new(width: style.width), shorten: false).fetch(0)) - 1
        end

        # `shown` is the number of leading frames that the rows above already show.
        def add(holder, shown, level)
          indent = INDENT * level
          first, *rest = wrap(holder.node.path, shown, indent)
          look = :bold if level.zero?
          @table.add([*@cells.call(holder.node), [first.to_s, look]])
          rest.each { |text| add_text(text, look) }
          holder.site&.then { |site, bytes| add_site(site, bytes, indent) }
          holder.parts.each { |part| add(part, holder.node.path.size, level + 1) }
        end

        def add_site(site, bytes, indent)
          add_text("#{indent}#{INDENT}allocated at #{PathTable.place(site)} (about #{Units.bytes(bytes)})", :yellow)
        end

        def add_text(text, look) = @table.add([*@numbers.map { "" }, [text, look]])

        def wrap(path, shown, indent)
          steps = path.each_with_index.map { |name, at| at.zero? ? name : "#{ARROW} #{name}" }.drop(shown)
          steps.each_with_object([]) do |step, lines|
            joined = "#{lines.last} #{step}"
            next lines[-1] = joined if lines.any? && Text.width(joined) <= @room

            lines << "#{indent}#{INDENT * 2 if lines.any?}#{step}"
          end
        end
      end
    end
  end
end
