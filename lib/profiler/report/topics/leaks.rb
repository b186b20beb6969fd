# frozen_string_literal: true

require_relative "../topic"

module Profiler
  module Report
    module Topics
      # The lines whose live heap keeps growing over several windows.
      class Leaks < Topic
        SIZES = { first: "First", last: "Last", growth: "Growth", growth_per_minute: "A minute" }.freeze

        def initialize(overview, growth)
          super(overview)
          @growth = growth
        end

        def to_h = { leaks: @growth.lines.first(limit) }
        def notes = [@growth.note].compact.map { |text| Note.new(text, FAULT) }

        def sections
          columns = [*SIZES.map { |key, title| Column.bytes(title) { _1[key] } },
                     Column.new("Rose", :number) { Column::Cell.new("#{_1[:rises]} of #{_1[:steps]}") },
                     Column.place { { metric: :inuse_space } }, Column.text("Method") { _1[:name] }]
          [Section.new(:leaks, "Live heap that keeps growing", @growth.lines.first(limit), columns,
                       weight: notes.any? ? FAULT : 0.5)]
        end
      end
    end
  end
end
