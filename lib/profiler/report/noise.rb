# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # How far an amount in one profile may be off by the chance of sampling. An amount made of n samples has a
    # standard deviation of the square root of n samples.
    class Noise
      def initialize(profile, metric)
        @weight = sample_weight(profile, metric)
      end

      def variance(amount) = amount.abs * @weight

      private

      # The weight of one sample. A profile does not record it for memory, so the smallest value serves as an estimate.
      def sample_weight(profile, metric)
        scale = Units::NANOSECONDS[metric.unit]
        period = scale ? [profile.period_ns.to_i, cpu_per_tick(profile)].max.fdiv(scale) : 0.0
        return period if period.positive?

        (profile.samples.map { |sample| sample.values.fetch(metric.name, 0) }.select(&:positive?).min || 0).to_f
      end

      # CPU samples can be further apart than the interval: the kernel's tick and an overhead target both widen it.
      def cpu_per_tick(profile)
        return 0 unless profile.sample_types.any? { |type| type.name == :cpu && type.unit == "nanoseconds" }

        running = profile.samples.map(&:values).select { |values| values.fetch(:cpu).positive? }
        ticks = running.sum { |values| values.fetch(:samples, 0) }
        ticks.positive? ? running.sum { |values| values.fetch(:cpu) } / ticks : 0
      end
    end
  end
end
