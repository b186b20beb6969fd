# frozen_string_literal: true

require_relative "../retained/path_table"
require_relative "../retained/walks"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # What holds the memory, in a profile from Profiler.retained_heap.
      class Retention < Topic
        TITLE = "What holds the memory"

        def to_h
          return {} unless retained?

          paths = Retained::PathTable.data(holders) { |node| figures(node) }
          { retained: { paths:, partial: walks.partial?, loaded_code_bytes: code[Retained::SPACE],
                        compiled_code_bytes: walks.code_bytes } }
        end

        def notes = retained? ? [walks.caveat].compact.map { |text| Note.new(text, CAVEAT) } : []

        def sections
          return [] unless retained?

          entries = Retained::Holders.flatten(holders).map { |holder| entry(holder) }
          title = "#{TITLE} (a path includes the longer ones that begin with it)"
          [Section.new(:retained, title, entries.first(limit), columns, weight: 1.0)]
        end

        def tree = @tree ||= Retained::Tree.of([[all.profile, 1]])
        def walks = @walks ||= Retained::Walks.new(all.profile)
        def code = tree.find([Retained::Holders::CODE])

        def holders
          type = (overview.metrics.map(&:name) & Retained::TYPES).fetch(0, Retained::SPACE)
          @holders ||= Retained::Holders.new(tree, type, except: [Retained::Holders::CODE]).first(limit)
        end

        private

        def retained? = Retained.in?(all.profile)

        def figures(node) = { bytes: node[Retained::SPACE], objects: node[Retained::OBJECTS] }

        def entry(holder)
          { **figures(holder.node), path: holder.node.path, site: holder.site&.then { Retained::PathTable.place(_1[0]) } }
        end

        def columns
          link = ->(entry) { { view: "flame", metric: Retained::SPACE, names: entry[:path] } }
          [Column.share("Size", "bytes", tree[Retained::SPACE]) { _1[:bytes] },
           Column.count("Objects") { _1[:objects] },
           Column.text("Path", look: :bold, link:) { Retained::PathTable.text(_1[:path]) },
           (Column.text("Allocated at", optional: true) { _1[:site] } if tree.sites.any?)]
        end
      end
    end
  end
end
