# frozen_string_literal: true

require_relative "../requests"
require_relative "../rss_account"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # Requests and jobs: each endpoint's count, percentiles and mean.
      class Endpoints < Topic
        NOTABLE_ERRORS = 0.05
        # Queue time gets a note if it is at least this share of the time spent in the application.
        NOTABLE_QUEUE = 0.2

        def to_h = { requests: endpoints }
        def notes = [failures, queueing].compact
        def sections = [endpoint_section]

        private

        def endpoints = @endpoints ||= Requests.new(all).endpoints(limit)
        def weight = share_of_run(endpoints.sum { |entry| entry[:count] * entry[:mean_ns] })

        def failures
          entry = endpoints.select { _1[:errors] >= NOTABLE_ERRORS * _1[:count] }.max_by { _1[:errors] } or return
          errors, count = entry.values_at(:errors, :count)
          Note.new("#{entry[:endpoint]} failed #{Units.count(errors)} of #{Units.plural(count, "time")}.",
                   errors.fdiv(count) * FAULT)
        end

        def queueing
          queued = endpoints.select { |entry| entry[:queue_ns].to_i.positive? }
          count = queued.sum { _1[:count] }
          queue_ns, mean_ns = %i[queue_ns mean_ns].map { |key| queued.sum { _1[key] * _1[:count] } }
          return if queued.empty? || queue_ns < NOTABLE_QUEUE * mean_ns

          Note.new("Requests queue for a mean of #{Units.duration(queue_ns / count)} before they reach the " \
                   "application, which then takes #{Units.duration(mean_ns / count)}.", share_of_run(queue_ns))
        end

        def where_any(key, title, unit, optional: false)
          Column.amount(title, unit, optional:) { _1[key] } if endpoints.any? { |entry| entry[key]&.positive? }
        end

        def endpoint_section
          columns = [Column.count("Count") { _1[:count] }, where_any(:errors, "Errors", "count"),
                     where_any(:queue_ns, "Queued", "nanoseconds"), Column.time("p50", optional: true) { _1[:p50_ns] },
                     Column.time("p99") { _1[:p99_ns] }, Column.time("Mean") { _1[:mean_ns] },
                     *part_columns(endpoints, :mean, :mean_ns),
                     where_any(:queries, "Queries", "count", optional: true),
                     where_any(:calls, "Calls", "count", optional: true), growth_column, name_column]
          Section.new(:requests, title, endpoints, columns, weight:)
        end

        def growth_column
          return if endpoints.none? { |entry| entry[:rss_growth_bytes] >= RssAccount::STEADY_RISE_BYTES }

          Column.bytes("RSS growth") { _1[:rss_growth_bytes] }
        end

        def name_column
          choice = ->(entry) { { metric: clock, filters: [[Labels::ENDPOINT, entry[:endpoint].to_s]] } }
          Column.text("Endpoint", link: flame_link(choice)) { _1[:endpoint] }
        end

        def title
          parts = overview.scope.filtered? ? "its parts that pass the filters" : "what it is made of"
          "Requests and jobs (the mean, and #{parts})"
        end
      end
    end
  end
end
