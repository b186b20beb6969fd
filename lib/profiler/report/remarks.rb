# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # The sentences that say what the tables leave out of the profile's totals.
    class Remarks
      def initialize(overview)
        @overview = overview
        @scope = overview.scope
      end

      # With `options`, the sentences name the command-line option that shows what was left out.
      def to_a(options:)
        left_out = { "--idle" => idle, "--boot" => boot }.compact
        [filters, *left_out.map { |option, text| "#{text}.#{" #{option} shows that too." if options}" }].compact
      end

      private

      def filters
        return unless @scope.filtered?

        whole = times(@scope.whole.all)
        "The totals and tables are of what passes the filters#{", out of #{whole}" unless whole.empty?}." \
          "#{" The notes are about the whole profile." if @overview.notes.any?}"
      end

      def idle
        return unless @overview.folds_idle?

        idle = @scope.idle.to_h
        fibers = Units.plural([idle[:fibers], 1].max, "fiber") if idle[:fiber_wait_ns].positive?
        for_work = [threads(idle[:wall_ns], idle[:threads]), fibers].compact.join(", and ")
        reasons = { Idle::FOR_WORK => for_work, Idle::SHARED => threads(idle[:shared_ns], idle[:shared_threads]).to_s }
        "Left out #{reasons.filter_map { |reason, amount| "as #{reason}: #{amount}" unless amount.empty? }.join("; ")}"
      end

      def threads(time_ns, count)
        ("#{Units.duration(time_ns)} in #{Units.plural(count, "thread")}" if count.positive?)
      end

      def boot = ("Left out as boot: #{times(@scope.boot)}" if @overview.folds_boot?)

      def times(selection)
        totals = selection.totals
        Metric.all(selection.profile).select { |metric| %i[cpu wall].include?(metric.name) }
              .map { |metric| "#{metric.title} #{metric.show(totals[metric.name])}" }.join(" and ")
      end
    end
  end
end
