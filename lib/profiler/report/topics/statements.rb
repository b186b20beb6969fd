# frozen_string_literal: true

require_relative "../queries"
require_relative "../requests"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # Queries and calls by statement and line, and the worst N+1.
      class Statements < Topic
        def to_h = { queries: queries.first(limit) }

        def notes
          query = queries.find { |each| each[:n_plus_one] } or return []
          place = " from #{Caption.line(query)}" if query[:file]
          [Note.new("N+1: #{query[:endpoint]} #{action(query)} #{frequency(query)}#{place}.", FAULT)]
        end

        def sections
          columns = [*figures, Column.text("", look: :red) { "N+1" if _1[:n_plus_one] },
                     Column.place { choice(_1) },
                     Column.text("Statement", link: flame_link(->(query) { choice(query) })) { _1[:statement] }]
          [Section.new(:queries, title, queries.first(limit), columns, weight:)]
        end

        private

        # A query that was too quick to be sampled links to its count. The link names the line too, because other lines
        # may run the same statement.
        def choice(query)
          { metric: query[:time_ns].positive? ? clock : :queries, filters: [[Labels::STATEMENT, query[:statement]]],
            through: query[:file] ? "#{query[:file]}:#{query[:line]}" : "" }
        end

        def figures
          [Column.count("Count") { _1[:count] }, Column.count("Per request", optional: true) { _1[:per_request] },
           (Column.count("Most") { _1[:most_in_a_request] } if queries.first(limit).any? { uneven?(_1) }),
           Column.time("Time") { _1[:time_ns] }]
        end

        def title = queries.all? { |query| query[:kind] == :sql } ? "Queries" : "Queries and calls"
        def action(query) = query[:kind] == :sql ? "runs one query" : "calls #{query[:statement]}"
        def uneven?(query) = query[:most_in_a_request].to_i > query[:per_request].to_f.ceil

        def frequency(query)
          return "#{Units.count(query[:most_in_a_request])} times in one request" if uneven?(query)

          "#{Units.count(query[:per_request].round)} times a request"
        end

        def weight = notes.any? ? FAULT : share_of_run(queries.sum { |query| query[:time_ns] })
        def queries = @queries ||= Queries.new(all, application, Requests.new(all).counts).to_a
      end
    end
  end
end
