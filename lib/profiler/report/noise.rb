# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # Estimates the sampling error of an amount in one profile. An amount made of n samples has a standard deviation
    # of sqrt(n) samples.
    class Noise
      def initialize(selection, metric)
        @selection = selection
        @metric = metric
        @errors = Documents.contents(selection.profile).memory_windows.filter_map { |window| window.pair(metric.name) }
      end

      # Whether the profile records the weight of its samples, as it does for objects and bytes.
      def recorded? = @errors.any?

      # The variance of the total is an upper bound. It can be small, because large blocks are measured and not sampled.
      def variance(amount) = [amount.abs * weight, whole_variance].min.to_f

      # Returns the 95% margin of error.
      def margin(amount) = (2 * Math.sqrt(variance(amount))).round

      def to_h = { weight:, variance: whole_variance }

      private

      def weight = @weight ||= recorded? ? @errors.map(&:last).max.to_f : sample_weight(@selection, @metric)

      def whole_variance
        @whole_variance ||= recorded? ? @errors.sum { |deviation, _| deviation * deviation }.to_f : Float::INFINITY
      end

      # For memory in a profile that does not record the weight, the smallest value serves as an estimate.
      def sample_weight(selection, metric)
        return 0.0 if Documents.contents(selection.profile).counted.include?(metric.name)

        scale = Units::NANOSECONDS[metric.unit]
        period = scale ? [selection.profile.period_ns.to_i, cpu_per_tick(selection)].max.fdiv(scale) : 0.0
        period.positive? ? period : selection.values(metric.name).select(&:positive?).min.to_f
      end

      # CPU samples can be further apart than the interval: the kernel's tick and an overhead target both widen it.
      def cpu_per_tick(selection)
        return 0 unless selection.profile.sample_types.any? { |type| type.name == :cpu && type.unit == "nanoseconds" }

        running = selection.having(:cpu).totals
        running[:samples].positive? ? running[:cpu] / running[:samples] : 0
      end
    end
  end
end
