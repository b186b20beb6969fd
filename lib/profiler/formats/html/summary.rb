# frozen_string_literal: true

require_relative "../../report/analysis"
require_relative "../../report/fiber_waits"
require_relative "../../report/overview"
require_relative "../../report/remarks"

module Profiler
  module Formats
    class Html
      # The page's first screen. It comes from the classes behind the text report, so the two cannot disagree.
      class Summary
        ROWS = 20

        # The options are those of Report::Overview.
        def initialize(scope, **options)
          @scope = scope
          @overview = Report::Overview.new(scope, limit: ROWS, **options)
          @busy = Report::FiberWaits.apart(@overview.busy)
        end

        def folds_idle? = @overview.folds_idle?
        def folds_boot? = @overview.folds_boot?

        def to_h
          sections = @overview.sections + %w[gem file].filter_map { |key| places(key) }
          { notes: [*Report::Analysis.new(@scope, @busy).too_few_samples, *@overview.notes],
            remarks: Report::Remarks.new(@overview).to_a(options: false), sections: sections.map(&:to_h),
            hasAnswer: @overview.sections.any? }
        end

        private

        def places(key)
          return if Report::Retained.only?(@scope.profile)

          analysis = Report::Analysis.new(@scope, @busy, by: key)
          totals = analysis.place_totals or return
          entries = (analysis.groups || []).first(ROWS).map do |name, tally|
            { name:, self: tally.totals, total: totals.fetch(name, tally.totals) }
          end
          return if entries.size < 2

          Report::Section.new(:"#{key}s", "By #{key} (a total includes what it calls or loads)", entries,
                              [*figures(analysis), name_column(key, analysis)], weight: 0.0)
        end

        def figures(analysis)
          metrics = analysis.metrics.each_with_index.to_a
          metrics.map { |own, at| Report::Column.share(own.title, own.unit, analysis.total(own)) { _1[:self][at] } } +
            metrics.map { |own, at| Report::Column.amount("#{own.title} total", own.unit) { _1[:total][at] } }
        end

        def name_column(key, analysis)
          link = lambda do |entry|
            name = entry[:name]
            next if name.start_with?("(")

            metric = main_metric(analysis, entry[:self])
            key == "gem" ? { view: "methods", metric:, search: "gem:#{name}" } : { view: "source", metric:, file: name }
          end
          Report::Column.text(key.capitalize, link:) { |entry| Report::Caption.path(entry[:name]) }
        end

        # Returns the metric of which these values are the largest share. The other views count fibers'
        # waits as wall time.
        def main_metric(analysis, values)
          metric, = analysis.metrics.zip(values).max_by { |own, value| value.to_i.fdiv([analysis.total(own), 1].max) }
          metric.nil? || metric.name == :fiber_wait ? :wall : metric.name
        end
      end
    end
  end
end
