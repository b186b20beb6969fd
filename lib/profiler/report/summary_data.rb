# frozen_string_literal: true

require_relative "analysis"
require_relative "origin"
require_relative "overview"
require_relative "thread_table"

module Profiler
  module Report
    # The report for scripts: exact values of every metric, in the profile's own units. Its `methods`, `lines` and
    # `totals` hold every sample, idle or not.
    class SummaryData
      def initialize(profile, filter: nil, metrics: [], limit: 20, by: nil, **options)
        scope = Scope.of(profile, filter)
        @profile = scope.profile
        @overview = Overview.new(scope, limit:, **options)
        @analysis = Analysis.new(scope, scope.all, metrics:, limit:, by:)
        @metrics = (Metric.measured(profile) + @analysis.metrics).uniq(&:name)
      end

      def to_h
        {
          duration_ns: @profile.duration_ns,
          interval_ns: @profile.period_ns&.nonzero?,
          too_few_samples: @analysis.too_few_samples,
          units: @metrics.to_h { |metric| [metric.name, metric.unit] },
          totals: named(@metrics.map { |metric| @analysis.total(metric) }),
          unfiltered_totals:,
          **@overview.to_h,
          methods: methods_of(@analysis.by_method(@metrics)),
          lines: entries(@analysis.by_line(@metrics), &:line),
          threads: ThreadTable.order(@profile.threads).map(&:to_h),
          groups:
        }.compact
      end

      private

      def unfiltered_totals
        scope = @overview.scope
        scope.whole.profile.totals.slice(*@metrics.map(&:name)) if scope.filtered?
      end

      def groups
        totals = @analysis.place_totals(@metrics)
        @analysis.groups(@metrics)&.map do |name, tally|
          { name:, totals: named(tally.totals), with_callees: totals && named(totals.fetch(name, tally.totals)),
            methods: methods_of(tally) }.compact
        end
      end

      def named(values) = @metrics.each_with_index.to_h { |metric, index| [metric.name, values[index]] }

      def methods_of(tally) = entries(tally, &:first_line)

      def entries(tally)
        ranked(tally).map do |row|
          frame = row.frame
          { name: frame.name, file: frame.file, line: yield(frame), origin: Origin.of(frame),
            self: named(row.own), total: named(row.total) }
        end
      end

      def ranking = @analysis.by_cpu? ? [:cpu] : @analysis.metrics.map(&:name)

      # Sorts as the text report does, although these rows hold more metrics than it ranks by.
      def ranked(tally)
        mask = @metrics.map { |metric| ranking.include?(metric.name) ? 1 : 0 }
        tally.rows.min_by(@analysis.limit) do |row|
          shares = [row.own, row.total].map { |values| -tally.share(values.each_with_index.map { |v, i| v * mask[i] }) }
          [*shares, -tally.share(row.own), row.frame.name]
        end
      end
    end
  end
end
