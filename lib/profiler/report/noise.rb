# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # How far an amount in one profile may be off by the chance of sampling. An amount made of n samples has a
    # standard deviation of the square root of n samples.
    class Noise
      def initialize(selection, metric)
        @weight = sample_weight(selection, metric)
      end

      def variance(amount) = amount.abs * @weight

      private

      # The weight of one sample. A profile does not record it for memory, so the smallest value serves as an estimate.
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
