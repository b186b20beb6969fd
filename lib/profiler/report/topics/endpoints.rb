# frozen_string_literal: true

require_relative "../requests"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # Requests and jobs: each endpoint's mean, and the slowest ones.
      class Endpoints < Topic
        PARTS = { cpu_ns: "CPU", gc_ns: "GC", gvl_wait_ns: "GVL wait", cpu_wait_ns: "CPU wait",
                  blocked_ns: "Blocked" }.freeze
        # A part that is never more than this of a request is the first to give up its column.
        SMALL_PART = 0.1
        NOTABLE_ERRORS = 0.05
        # A wait before the application is worth a sentence if it adds this much to the time in it.
        NOTABLE_QUEUE = 0.2

        def to_h = { requests: endpoints, slowest_requests: slowest }
        def notes = [failures, queueing].compact
        def sections = [endpoint_section, slowest_section]

        private

        def requests = @requests ||= Requests.new(all, application)
        def endpoints = @endpoints ||= requests.endpoints(limit)
        def slowest = @slowest ||= requests.slowest(overview.brief)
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

        def where_any(key, title, unit)
          Column.amount(title, unit) { _1[key] } if endpoints.any? { |entry| entry[key]&.positive? }
        end

        def endpoint_section
          choice = ->(entry) { { metric: clock, filters: [[Labels::ENDPOINT, entry[:endpoint].to_s]] } }
          columns = [Column.count("Count") { _1[:count] }, where_any(:errors, "Errors", "count"),
                     where_any(:queue_ns, "Queued", "nanoseconds"), Column.time("p50", optional: true) { _1[:p50_ns] },
                     Column.time("p99") { _1[:p99_ns] }, Column.time("Mean") { _1[:mean_ns] },
                     *part_columns(endpoints, :mean),
                     where_any(:queries, "Queries", "count"), where_any(:calls, "Calls", "count"),
                     endpoint_column(choice)]
          Section.new(:requests, "Requests and jobs (the mean, and what it is made of)", endpoints, columns, weight:)
        end

        def slowest_section
          choice = lambda do |entry|
            { metric: clock, filters: Requests::SLOW_KEYS.zip(entry.values_at(:endpoint, :duration_ns).map(&:to_s)) }
          end
          columns = [Column.time("Took") { _1[:duration_ns] }, *part_columns(slowest, :split),
                     (Column.time("Unseen") { _1[:unseen_ns] } if slowest.any? { _1[:unseen_ns].positive? }),
                     endpoint_column(choice), *cause_columns(choice)]
          Section.new(:slowest, "Slowest requests", slowest, columns, weight: slowest_weight)
        end

        def slowest_weight = [share_of_run(slowest.sum { |entry| entry[:duration_ns] }), weight / 4].max.to_f

        def endpoint_column(choice) = Column.text("Endpoint", link: flame_link(choice)) { _1[:endpoint] }

        def part_columns(entries, key)
          PARTS.filter_map do |part, title|
            largest = entries.map { |entry| share(entry[key], part) }.max.to_f
            next unless largest.positive?

            Column.new(title, :number, optional: largest < SMALL_PART) do |entry|
              time_ns = entry[key][part].to_i
              if time_ns.zero?
                Column::Cell.new("-", :dim)
              else
                Column::Cell.new(Units.duration(time_ns), nil,
                                 share(entry[key], part))
              end
            end
          end
        end

        def share(split, part) = split[part].to_i.fdiv([split.values.sum(&:to_i), 1].max)
      end
    end
  end
end
