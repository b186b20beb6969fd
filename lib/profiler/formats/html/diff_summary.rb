# frozen_string_literal: true

require_relative "../../report/comparison_report"
require_relative "../../report/retained/comparison"

module Profiler
  module Formats
    class Html
      # The first screen of a diff's page: what `profiler diff` prints.
      class DiffSummary
        ROWS = 20

        def initialize(before, after, filter, idle: false)
          @scopes = [before, after]
          @sampled = filter&.sampled?
          @idle = idle
        end

        def folds_idle? = !@idle && @scopes.any? { |scope| !scope.idle.selection.empty? }
        def folds_boot? = false

        def to_h
          before, after = @scopes.map { |scope| [scope.profile] }
          retained = Report::Retained::Comparison.of(before || [], after || [], limit: ROWS, metrics: [])
          retained ? of_heaps(retained) : of_runs
        end

        private

        def of_heaps(comparison)
          sections = comparison.sections.reject { |section| section.entries.empty? }
          { headline: [comparison.headline(Report::Style.new).sub("->", "→")], notes: comparison.caveats, remarks: [],
            metric: Report::Retained::SPACE, sections: sections.map(&:to_h), hasAnswer: sections.any? }
        end

        def of_runs
          before, after = @scopes.map { |scope| Report::Runs.new([scope], idle: @idle) }
          comparisons = comparisons(before, after)
          report = Report::ComparisonReport.new(comparisons, limit: ROWS)
          ranked = by_growth(comparisons)
          sections = ranked.flat_map { |comparison| sections(report, comparison) }
          { headline: comparisons.map { report.headline(_1, Report::Style.new).sub("->", "→") }, notes: [],
            remarks: report.notes, linesRemark: report.notes.first, metric: ranked.first&.metric&.name, sections:,
            hasAnswer: sections.any? }
        end

        # This fails if the profiles share no main sample type. The page can still show their other types.
        def comparisons(before, after)
          Report::Comparison.all(before, after, [], exact_totals: !@sampled)
        rescue Error
          []
        end

        # Puts wall time first only if it changed by much more than CPU time did. Otherwise CPU time
        # explains the change.
        def by_growth(comparisons)
          cpu, wall = %i[cpu wall].map { |name| comparisons.find { _1.metric.name == name } }
          cpu && wall && wall.total.delta.to_f.abs > 2 * cpu.total.delta.to_f.abs ? [wall] | comparisons : comparisons
        end

        def sections(report, comparison)
          report.sections(comparison).map { _1.to_h.merge(title: "#{comparison.metric.title}: #{_1.title}") }
        end
      end
    end
  end
end
