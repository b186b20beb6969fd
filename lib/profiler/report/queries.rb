# frozen_string_literal: true

require_relative "call_sites"
require_relative "metric"
require_relative "repetition"

module Profiler
  module Report
    # The count and time of each query, HTTP call and Redis command, by the application's line that made it.
    class Queries
      # A lookup is called an N+1 if one request makes it this many times from one stack.
      REPEATS_IN_A_REQUEST = 5
      STACKS_READ = 8
      KINDS = { "HTTP " => :http, "Redis " => :redis }.freeze
      KEYS = [Labels::STATEMENT, Labels::ENDPOINT, Labels::REPEATS].freeze

      def self.kind(statement) = KINDS.find { |prefix, _| statement.start_with?(prefix) }&.last || :sql

      def initialize(selection, application, request_counts)
        @selection = selection
        @application = application
        @request_counts = request_counts
        @clock = Metric.clock(selection.profile)
      end

      # Returns the N+1s first, and otherwise sorts by time.
      def to_a
        return [] if @selection.profile.totals[:queries].to_i.zero?

        places.map { |place, sites| entry(place, sites) }.select { |query| query[:count].positive? }
              .sort_by { |query| [query[:n_plus_one] ? 0 : 1, -query[:time_ns], -query[:count], query[:statement]] }
      end

      private

      def counts = @counts ||= @selection.having(:queries)
      def call_sites = @call_sites ||= CallSites.new(counts, @application)
      def place(statement, frame) = [statement.to_s, frame&.file, frame&.line]
      def sum(sites, type) = sites.sum { |site| site.sums[type] }

      def places
        groups = @selection.group_by(*KEYS) { _1 if _1.key?(Labels::STATEMENT) }
        groups.sites(call_sites).group_by { |site| place(site.group[Labels::STATEMENT], site.frame) }
      end

      def entry(place, sites)
        statement = place[0]
        endpoint, mean, repeats = most_repeated(sites)
        { statement:, kind: Queries.kind(statement), **Caption.fields(sites.fetch(0).frame),
          count: sum(sites, :queries), time_ns: sum(sites, @clock), endpoint:, per_request: mean,
          most_in_a_request: endpoint && [repeats.to_i, mean.to_f.ceil].max,
          n_plus_one: n_plus_one?(place, mean.to_f, repeats) }
      end

      # Returns the endpoint that repeats the query most, its mean count per request, and the most that one request made
      # from one stack. Profiles from before version 0.3.0 lack the last figure.
      def most_repeated(sites)
        counted = sites.select { |site| site.sums[:queries].positive? && site.group.key?(Labels::ENDPOINT) }
        counted.group_by { |site| site.group[Labels::ENDPOINT] }.map { |name, own| repeats_in(name, own) }
               .max_by { |_, mean, repeats| [repeats || mean.to_f, mean.to_f] }
      end

      def repeats_in(endpoint, sites)
        mean = @request_counts[endpoint]&.then { |requests| sum(sites, :queries).fdiv(requests) }
        [endpoint, mean, sites.map { |site| site.group[Labels::REPEATS] }.grep(Integer).max]
      end

      # In a recursion each query has a different stack, so the count per stack is low and we go by
      # the mean per request.
      def n_plus_one?(place, mean, repeats)
        return false unless [mean, repeats.to_f].max.to_f >= REPEATS_IN_A_REQUEST && Repetition.lookup?(place[0])

        stacks = stacks_at(place)
        if repeats && repeats < REPEATS_IN_A_REQUEST && stacks.none? { Repetition.recursive?(_1, call_sites) }
          return false
        end

        !Repetition.batch?(place[0], stacks.fetch(0, []), call_sites)
      end

      # Returns the stacks that ran the query most often, in descending order.
      def stacks_at(place)
        @samples ||= counts.group_by(Labels::STATEMENT) { |labels| labels[Labels::STATEMENT] }
                           .group_by_site(call_sites) { |site| place(site.group, site.frame) }
                           .largest(:queries, STACKS_READ)
        @samples[place].to_a.map { |sample| counts.stack(sample) }
      end
    end
  end
end
