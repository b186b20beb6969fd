# frozen_string_literal: true

require_relative "queries"
require_relative "split"

module Profiler
  module Report
    # What each endpoint or job cost. Counts and durations are measured; how the time divides is sampled.
    class Requests
      def initialize(selection)
        @selection = selection
      end

      def counts = histograms.transform_values { |buckets| buckets.sum(&:last) }

      # Returns the endpoints, with the most total time first.
      def endpoints(limit)
        split = Split.new(@selection, Labels::ENDPOINT)
        histograms.min_by(limit) { |name, buckets| [-total_ns(buckets), name] }.map do |name, buckets|
          count = buckets.sum(&:last)
          { endpoint: name, count:, **durations(buckets, count), **counted(name, count),
            rss_growth_bytes: rss_growth(name), mean: split.parts([name], total_ns(buckets), count) }
        end
      end

      private

      # Returns, for each endpoint, sorted pairs of a duration and a count.
      def histograms
        @histograms ||= begin
          sums = @selection.group_by(Labels::ENDPOINT, Labels::REQUEST_DURATION) { |labels| bucket(labels) }.sums
          sums.select { |_, own| own[:requests].positive? }.group_by { |key, _| key[0] }.transform_values do |buckets|
            buckets.to_h { |key, own| [key[1], own[:requests]] }.sort
          end
        end
      end

      def bucket(labels)
        name, duration_ns = labels.values_at(Labels::ENDPOINT, Labels::REQUEST_DURATION)
        [name, duration_ns] if name.is_a?(String) && duration_ns.is_a?(Integer)
      end

      def total_ns(buckets) = buckets.sum { |duration_ns, count| duration_ns * count }

      # The mean of queries, calls or queue time is nil if no endpoint has any.
      def counted(name, count)
        mean = ->(part, type) { parts.dig([name, part], type).to_i.fdiv(count) if any?(part, type) }
        queued_ns = %i[other failed].sum { |part| parts.dig([name, part], :queue_time).to_i }
        { errors: parts.dig([name, :failed], :requests).to_i, queries: mean.call(:sql, :queries),
          calls: mean.call(:call, :queries),
          queue_ns: (queued_ns / count if @selection.profile.totals[:queue_time].to_i.positive?) }
      end

      # This is the total of all the endpoint's requests, because a mean would hide the one that grew the process.
      def rss_growth(name) = %i[other sql call].sum { |part| parts.dig([name, part], :rss_growth).to_i }

      def any?(part, type) = parts.any? { |key, sums| key.last == part && sums[type].positive? }

      def parts
        @parts ||= @selection.group_by(Labels::ENDPOINT, Labels::REQUEST_FAILED, Labels::STATEMENT) do |labels|
          [labels[Labels::ENDPOINT], part_of(labels)]
        end.sums
      end

      def part_of(labels)
        return labels.key?(Labels::REQUEST_FAILED) ? :failed : :other unless labels.key?(Labels::STATEMENT)

        Queries.kind(labels[Labels::STATEMENT].to_s) == :sql ? :sql : :call
      end

      def durations(buckets, count)
        { p50_ns: percentile(buckets, count, 50), p99_ns: percentile(buckets, count, 99),
          mean_ns: total_ns(buckets) / count }
      end

      # Uses the nearest-rank method.
      def percentile(buckets, count, percent)
        rank = Rational(count * percent, 100).ceil
        buckets.find { |_, size| (rank -= size) <= 0 }&.first
      end
    end
  end
end
