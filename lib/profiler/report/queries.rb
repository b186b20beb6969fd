# frozen_string_literal: true

require_relative "application"
require_relative "metric"

module Profiler
  module Report
    # The count and time of each statement, by the application's line that ran it.
    class Queries
      READS = /\A\W*(?:SELECT|WITH)\b/i
      # A read that one line repeats this often in an endpoint's mean request is called an N+1.
      REPEATS_IN_A_REQUEST = 5

      def initialize(selection, application, request_counts)
        @selection = selection
        @application = application
        @request_counts = request_counts
        @clock = Metric.clock(selection.profile)
      end

      # The N+1s first, and then by time.
      def to_a
        return [] if @selection.profile.totals[:queries].to_i.zero?

        places.map { |place, sites| entry(place[0], sites) }.select { |query| query[:count].positive? }
              .sort_by { |query| [query[:n_plus_one] ? 0 : 1, -query[:time_ns], -query[:count], query[:statement]] }
      end

      private

      def places
        groups = @selection.group_by(Labels::STATEMENT, Labels::ENDPOINT) { _1 if _1.key?(Labels::STATEMENT) }
        groups.sites(@application).group_by do |site|
          [site.group[Labels::STATEMENT].to_s, site.frame&.file, site.frame&.line]
        end
      end

      def entry(statement, sites)
        endpoint, per_request = most_repeated(sites)
        { statement:, **Caption.fields(sites.fetch(0).frame), count: sum(sites, :queries),
          time_ns: sum(sites, @clock), endpoint:, per_request:,
          n_plus_one: per_request.to_f >= REPEATS_IN_A_REQUEST && READS.match?(statement) }
      end

      def sum(sites, type) = sites.sum { |site| site.sums[type] }

      def most_repeated(sites)
        counted = sites.group_by { |site| site.group[Labels::ENDPOINT] }.select { |name, _| @request_counts.key?(name) }
        counted.to_h { |name, own| [name, sum(own, :queries).fdiv(@request_counts.fetch(name))] }.max_by { _2 }
      end
    end
  end
end
