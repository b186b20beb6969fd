# frozen_string_literal: true

require_relative "grouping"
require_relative "metric"
require_relative "sample_count"
require_relative "tally"

module Profiler
  module Report
    # The numbers of a report, for the text and the JSON form alike.
    class Analysis
      attr_reader :profile, :metrics, :limit

      def initialize(profile, metrics: [], limit: 20, by: nil)
        @profile = profile
        @metrics = Metric.main(profile, metrics)
        @limit = limit
        @by = by
      end

      def by_method(columns = metrics) = Tally.by_method(profile.samples, columns)
      def by_line(columns = metrics) = Tally.by_line(profile.samples, columns)

      # The metrics that the profile has of these names.
      def metrics_among(names) = Metric.all(profile).select { |metric| names.include?(metric.name) }

      # Pairs of a title and its methods, the largest first; nil unless groups were asked for.
      def groups(columns = metrics)
        key = @by or return
        tallies = Grouping.split(profile.samples, key).map { |title, samples| group(title, samples, columns) }
        tallies.sort_by { |title, tally| [-share(tally), title] }
      end

      def threads = profile.threads.sort_by { |thread| [-thread.cpu_ns.to_i, -thread.wall_ns.to_i] }

      def too_few_samples = SampleCount.warning(profile, metrics)
      def total(metric) = (@totals ||= profile.totals).fetch(metric.name, 0)

      private

      def group(title, samples, columns) = [title, Tally.by_method(samples, columns)]

      def share(tally)
        tally.metrics.each_with_index.sum(0.0) { |metric, index| tally.totals[index].fdiv([total(metric), 1].max) }
      end
    end
  end
end
