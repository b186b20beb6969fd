# frozen_string_literal: true

require_relative "../slow_requests"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # The slowest requests and jobs.
      class Slowest < Topic
        # This table gets at least this share of the weight of all requests, because slow ones matter
        # even if they are rare.
        WEIGHT_OF_ALL_REQUESTS = 0.25
        # A request that lasts for fewer intervals than this has too few samples to split its time reliably.
        ROUGH_INTERVALS = 10

        def to_h = { slowest_requests: entries }
        def sections = [Section.new(:slowest, title, entries, columns, weight:)]

        private

        def entries = @entries ||= SlowRequests.new(overview.scope).first(overview.brief)

        def title
          rough_ns = ROUGH_INTERVALS * all.profile.period_ns.to_i
          rough = entries.any? { |entry| entry[:duration_ns] < rough_ns }
          "Slowest requests#{" (under #{Units.duration(rough_ns)}, the parts rest on a few samples)" if rough}"
        end

        def columns
          choice = ->(entry) { { metric: clock, filters: filters(entry) } }
          [Column.time("Took") { _1[:duration_ns] }, *part_columns(entries, :split, :duration_ns), unseen_column,
           Column.text("Endpoint", link: flame_link(choice)) { title_of(_1) },
           *cause_columns(choice) { _1[:duration_ns] }]
        end

        def title_of(entry) = "#{entry[:endpoint]}#{" (unfinished)" if entry[:unfinished]}"

        def filters(entry)
          return [[Labels::REQUEST_START, entry[:start_ns].to_s]] if entry[:start_ns]

          [[Labels::ENDPOINT, entry[:endpoint].to_s], [Labels::SLOW_REQUEST, entry[:duration_ns].to_s]]
        end

        def unseen_column = (Column.time("Unseen") { _1[:unseen_ns] } if entries.any? { _1[:unseen_ns].positive? })

        def weight
          in_requests_ns = all.where(Labels::ENDPOINT, &:any?).totals[clock]
          own = share_of_run(entries.sum { |entry| entry[:duration_ns] })
          [own, WEIGHT_OF_ALL_REQUESTS * share_of_run(in_requests_ns)].max.to_f
        end
      end
    end
  end
end
