# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # How far an amount in one profile may be off by the chance of sampling. An amount made of n samples has a
    # standard deviation of the square root of n samples.
    class Noise
      def initialize(selection, metric)
        @selection = selection
        @metric = metric
        @errors = Documents.contents(selection.profile).memory_windows.filter_map { |window| window.pair(metric.name) }
      end

      # Whether the profile says what its samples weigh, as it does for objects and bytes.
      def recorded? = @errors.any?

      # Large blocks are measured and not sampled, so the whole can vary less than its size suggests.
      def variance(amount) = [amount.abs * weight, whole_variance].min.to_f

      # Chance stays within this 19 times in 20.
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
