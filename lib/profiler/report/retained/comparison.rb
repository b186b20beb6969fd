# frozen_string_literal: true

require_relative "../section"
require_relative "path_table"
require_relative "walks"

module Profiler
  module Report
    module Retained
      # The paths that grew and shrank between two retained heaps, as text or for scripts.
      class Comparison
        # A profile merges its smallest paths, so a change below this share of the heap is noise.
        LEAST_SHARE = 0.0005
        LEAST = { SPACE => 16 << 10, OBJECTS => 100 }.freeze
        SIGNS = { "Paths that grew" => 1, "Paths that shrank" => -1 }.freeze

        # Returns nil unless all the profiles are retained heaps.
        def self.of(before, after, limit:, metrics:)
          new(before, after, limit:, metrics:) if (before + after).all? { |profile| Retained.only?(profile) }
        end

        # Each side is a list of profiles, which are averaged. `metrics` can select ranking by the number of objects.
        def initialize(before, after, limit:, metrics:)
          @sides = { "before" => before, "after" => after }
          @before = Tree.of(mean(before, 1))
          @after = Tree.of(mean(after, 1))
          @change = Tree.of(mean(before, -1) + mean(after, 1))
          @type = (metrics & TYPES).fetch(0, SPACE)
          @limit = limit
        end

        def render(style)
          tables = SIGNS.filter_map do |title, sign|
            PathTable.new(%w[Before After Change Objects], holders(sign)) { |node| cells(node) }.lines(title, style)
          end
          top = [headline(style), *caveats.flat_map { |text| style.paragraph(text, :yellow) }]
          Table.join([top, *(tables.empty? ? [["No path changed by much."]] : tables), code_line(style)])
        end

        def to_h
          grew, shrank = [1, -1].map { |sign| PathTable.data(holders(sign)) { |node| figures(node.path) } }
          { retained: { total: figures([]), grew:, shrank:, partial: caveats.any?,
                        compiled_code_bytes: %i[before after].zip(code_bytes).to_h } }
        end

        # Returns the same tables for the viewer.
        def sections
          SIGNS.map do |title, sign|
            entries = Holders.flatten(holders(sign)).map { { path: _1.node.path, **figures(_1.node.path)[:bytes] } }
            Section.new(sign.positive? ? :grew : :shrank, title, entries, columns, weight: 1.0)
          end
        end

        def headline(style)
          change = @change[SPACE]
          percent = format(" (%+.1f%%)", 100.0 * change / @before[SPACE]) if @before[SPACE].positive?
          "#{style.heading("Retained #{Units.bytes(@before[SPACE])} -> #{Units.bytes(@after[SPACE])}")}   " \
            "#{change.zero? ? "no change" : style.paint("#{signed(change, "bytes")}#{percent}", look(change))}"
        end

        def caveats
          @sides.select { |_, profiles| profiles.any? { |profile| Walks.new(profile).partial? } }.map do |side, _|
            "The walk #{side} is partial, so a path can seem to change only because it was not reached."
          end
        end

        private

        def columns
          sizes = { before: "Before", after: "After", delta: "Change" }
                  .map { |key, title| Column.bytes(title) { _1[key] } }
          link = ->(entry) { { view: "flame", metric: SPACE, names: entry[:path] } }
          [*sizes, Column.text("Path", look: :bold, link:) { |entry| PathTable.text(entry[:path]) }]
        end

        def mean(profiles, sign) = profiles.map { |profile| [profile, profiles.one? ? sign : sign.fdiv(profiles.size)] }

        def holders(sign)
          least = [LEAST.fetch(@type), (LEAST_SHARE * [@before[@type], @after[@type]].max.to_i).to_i].max.to_i
          Holders.new(@change, @type, sign:, least:).first(@limit)
        end

        def figures(path)
          { bytes: SPACE, objects: OBJECTS }.transform_values do |type|
            { before: @before.find(path)[type], after: @after.find(path)[type], delta: @change.find(path)[type] }
          end
        end

        def cells(node)
          sizes = [@before, @after].map { |tree| Units.bytes(tree.find(node.path)[SPACE]) }
          [*sizes, [signed(node[SPACE], "bytes"), look(node[SPACE])], signed(node[OBJECTS], "count")]
        end

        def signed(value, unit) = "#{"+" if value.positive?}#{Units.amount(value, unit)}"
        def look(change) = change.positive? ? :red : :green

        def code_bytes = @sides.values.map { |profiles| profiles.sum { Walks.new(_1).code_bytes } / profiles.size }

        def code_line(style)
          before, after = code_bytes.map { |bytes| Units.bytes(bytes) }
          text = "Beside that, compiled code and the VM's tables went from #{before} to #{after}."
          style.paragraph(text, :dim) unless before == after
        end
      end
    end
  end
end
