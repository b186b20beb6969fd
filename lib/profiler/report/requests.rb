# frozen_string_literal: true

require_relative "application"
require_relative "metric"
require_relative "queries"

module Profiler
  module Report
    # What each endpoint or job cost. Counts and durations are measured; how the time divides is sampled.
    class Requests
      PARTS = { States::RUNNING => :cpu_ns, States::GC => :gc_ns, States::GVL_WAIT => :gvl_wait_ns,
                States::CPU_WAIT => :cpu_wait_ns, States::BLOCKED => :blocked_ns,
                States::FIBER_WAIT => :blocked_ns }.freeze
      CPU_PARTS = %i[cpu_ns gc_ns].freeze
      SLOWEST_PER_ENDPOINT = 3
      LINES_SHOWN = 3
      SLOW_KEYS = [Labels::ENDPOINT, Labels::SLOW_REQUEST].freeze

      def initialize(selection, application)
        @selection = selection
        @application = application
        @clock = Metric.clock(selection.profile)
      end

      def counts = histograms.transform_values { |buckets| buckets.sum(&:last) }

      # The endpoints with the most time first.
      def endpoints(limit)
        times = splits(Labels::ENDPOINT)
        histograms.min_by(limit) { |name, buckets| [-total_ns(buckets), name] }.map do |name, buckets|
          count = buckets.sum(&:last)
          { endpoint: name, count:, **durations(buckets, count), **counted(name, count),
            mean: split(times[[name]]).transform_values { |time| time && (time / count) } }
        end
      end

      # Each endpoint's slowest request comes before any endpoint's second, so that one endpoint cannot fill the list.
      def slowest(limit)
        times = splits(*SLOW_KEYS)
        chosen = in_turns(times.keys.select { |_, duration| duration.is_a?(Integer) }).first(limit)
        theirs = @selection.group_by(*SLOW_KEYS) { |labels| chosen.find { _1 == labels.values_at(*SLOW_KEYS) } }
        lines = @application.lines(theirs, @clock, LINES_SHOWN)
        chosen.sort_by { |_, duration| -duration }.map do |request|
          slow_entry(request, times.fetch(request)).merge(lines: lines[request] || [])
        end
      end

      private

      # A request is known to be slow only once it ends, so its samples in an earlier window are not marked as its own.
      def slow_entry(request, times)
        endpoint, duration_ns = request
        unseen_ns = duration_ns - times.values.sum
        notable = @clock == :wall && unseen_ns > [duration_ns / 5, 2 * @selection.profile.period_ns.to_i].max
        { endpoint:, duration_ns:, split: split(times), unseen_ns: notable ? unseen_ns : 0 }
      end

      # For each endpoint, its durations in order, each with a count.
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

      # A mean is nil if no endpoint has any.
      def counted(name, count)
        mean = ->(part, type) { parts.dig([name, part], type).to_i.fdiv(count) if any?(part, type) }
        queued_ns = %i[other failed].sum { |part| parts.dig([name, part], :queue_time).to_i }
        { errors: parts.dig([name, :failed], :requests).to_i, queries: mean.call(:sql, :queries),
          calls: mean.call(:call, :queries),
          queue_ns: (queued_ns / count if @selection.profile.totals[:queue_time].to_i.positive?) }
      end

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

      # The nearest rank.
      def percentile(buckets, count, percent)
        rank = Rational(count * percent, 100).ceil
        buckets.find { |_, size| (rank -= size) <= 0 }&.first
      end

      def in_turns(requests)
        ranked = requests.group_by(&:first).values.flat_map do |own|
          own.max_by(SLOWEST_PER_ENDPOINT, &:last).each_with_index.to_a
        end
        ranked.sort_by { |request, place| [place, -request.last] }.map(&:first)
      end

      # For each value of these labels, the time in each part.
      def splits(*keys)
        groups = @selection.group_by(*keys, Labels::STATE) do |labels|
          [labels.values_at(*keys), PARTS[labels[Labels::STATE]]] if labels.size > keys.size
        end
        groups.sums.group_by { |key, _| key.first }
              .transform_values { |parts| parts.to_h { |key, sums| [key.last, sums[@clock]] } }
      end

      def split(times)
        comments = @selection.profile.comments
        PARTS.to_h do |state, part|
          measured = (@clock == :wall || CPU_PARTS.include?(part)) && !comments.include?("not measured: #{state}")
          [part, (times&.[](part) || 0 if measured)]
        end
      end
    end
  end
end
