# frozen_string_literal: true

require_relative "comparison"

module Profiler
  module Report
    # What `diff --fail-above` makes of a comparison. A gate that had nothing to check fails too.
    class Gate
      def initialize(limit, comparisons, sides, filter)
        @limit = limit
        @comparisons = comparisons
        @sides = sides
        @filter = filter
      end

      def failures
        @failures ||= unchecked.then do |reasons|
          next reasons.map { "nothing was checked: #{_1}" } if reasons.any?

          above.reject { _1.total.noise? }.map { growth(_1) }
        end
      end

      def remarks = above.select { _1.total.noise? }.map { "#{growth(_1)}, but that is within noise" }

      private

      def above = @comparisons.select { |comparison| comparison.total.above?(@limit) }

      def unchecked
        reasons = @sides.flat_map { |name, side| missing(name, side) }
        return reasons if reasons.any? || @comparisons.any? { !_1.total.before.zero? || !_1.total.after.zero? }

        ["#{@comparisons.map { _1.metric.title }.join(" and ")} is 0 on both sides"]
      end

      def missing(name, side)
        methods = side.profiles.map { |profile| @filter.missing_methods(profile) }.reduce { |all, own| all & own } || []
        return methods.map { |method| "no sample #{name} is in a method named #{method}" } if methods.any?

        side.empty? ? ["there are no samples #{name}"] : []
      end

      def growth(comparison)
        percent = comparison.total.percent
        amount = percent ? format("by %.1f%%", percent) : "from nothing"
        "#{comparison.metric.title} grew #{amount}, above the limit of #{format("%g", @limit)}%"
      end
    end
  end
end
