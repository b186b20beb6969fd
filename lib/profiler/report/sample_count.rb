# frozen_string_literal: true

require_relative "noise"
require_relative "units"

module Profiler
  module Report
    # Warns when a metric is based on too few samples.
    module SampleCount
      # With n samples, the 95% margin of a share is at most 1 / sqrt(n). Below this count it is over 10 points.
      ENOUGH = 100

      class << self
        # Returns one sentence about the metrics that have too few samples, or nil if none has.
        def warning(selection, metrics)
          counts = metrics.to_h { |metric| [metric.title, of(selection, metric) || ENOUGH] }
                          .select { |_, count| count < ENOUGH }
          fewest = counts.values.min or return
          listed = counts.map { |title, count| "#{title} #{count}" }.join(", ")
          points = (100 / Math.sqrt([fewest, 1].max)).round
          "Too few samples to trust (#{listed}): a share can be off by #{points} percentage points."
        end

        private

        # Returns nil if the metric has no values, or if the count is unknown. It is always unknown for delay.
        def of(selection, metric)
          return if metric.name == :delay
          return weighted(selection, metric) unless metric.name == :samples || Units::NANOSECONDS.key?(metric.unit)

          measured = selection.having(metric.name)
          return if measured.empty?

          totals = measured.totals
          totals.fetch(:samples) { intervals_in(totals[metric.name], metric.unit, selection.profile.period_ns.to_i) }
        end

        # Returns the effective sample size: how many samples of equal weight would be as precise.
        def weighted(selection, metric)
          noise = Noise.new(selection, metric)
          total = selection.totals[metric.name]
          (total * total / noise.variance(total)).round if noise.recorded? && noise.variance(total).positive?
        end

        def intervals_in(time, unit, interval_ns)
          (time.abs * Units::NANOSECONDS.fetch(unit)).fdiv(interval_ns).round if interval_ns.positive?
        end
      end
    end
  end
end
