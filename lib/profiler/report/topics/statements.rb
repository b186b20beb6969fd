# frozen_string_literal: true

require_relative "../queries"
require_relative "../requests"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # Queries by statement and line, and the worst N+1.
      class Statements < Topic
        def to_h = { queries: queries.first(limit) }

        def notes
          query = queries.find { |each| each[:n_plus_one] } or return []
          place = " from #{Caption.line(query)}" if query[:file]
          times = Units.count(query[:per_request].round)
          [Note.new("N+1: #{query[:endpoint]} runs one query #{times} times a request#{place}.", FAULT)]
        end

        def sections
          choice = ->(query) { { metric: clock, filters: [[Labels::STATEMENT, query[:statement]]] } }
          columns = [Column.count("Count") { _1[:count] }, Column.count("Per request") { _1[:per_request] },
                     Column.time("Time") { _1[:time_ns] }, Column.text("", look: :red) { "N+1" if _1[:n_plus_one] },
                     Column.place(&choice), Column.text("Statement", link: flame_link(choice)) { _1[:statement] }]
          [Section.new(:queries, "Queries", queries.first(limit), columns, weight:)]
        end

        private

        def weight = notes.any? ? FAULT : share_of_run(queries.sum { |query| query[:time_ns] })
        def queries = @queries ||= Queries.new(all, application, Requests.new(all, application).counts).to_a
      end
    end
  end
end
