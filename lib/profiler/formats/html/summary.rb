# frozen_string_literal: true

require_relative "../../report/analysis"
require_relative "../../report/fiber_waits"
require_relative "../../report/overview"

module Profiler
  module Formats
    class Html
      # The page's first screen. It comes from the classes behind the text report, so the two cannot disagree.
      class Summary
        ROWS = 20

        # The options are those of Report::Overview.
        def initialize(profile, idle: false, topics: [])
          @profile = profile
          @overview = Report::Overview.new(profile, limit: ROWS, idle:, topics:)
          @busy = Report::FiberWaits.apart(@overview.busy)
        end

        # For each sample, 1 if it only waits for work. Nil if none does, or if they were asked for.
        def idle_column
          @profile.samples.map { |sample| @overview.idle?(sample) ? 1 : 0 } if @overview.folds_idle?
        end

        def to_h
          sections = @overview.sections + %w[gem file].filter_map { |key| places(key) }
          { notes: [*Report::Analysis.new(@busy).too_few_samples, *@overview.notes], sections: sections.map(&:to_h),
            idle: (@overview.idle.to_h if @overview.folds_idle?), hasAnswer: @overview.sections.any? }
        end

        private

        def places(key)
          analysis = Report::Analysis.new(@busy, by: key)
          totals = analysis.place_totals or return
          entries = (analysis.groups || []).first(ROWS).map do |name, tally|
            { name:, self: tally.totals, total: totals.fetch(name, tally.totals) }
          end
          return if entries.size < 2

          Report::Section.new(:"#{key}s", "By #{key} (a total includes what it calls or loads)", entries,
                              [*figures(analysis), name_column(key, analysis.metrics.fetch(0).name)], weight: 0.0)
        end

        def figures(analysis)
          metrics = analysis.metrics.each_with_index.to_a
          metrics.map { |own, at| Report::Column.share(own.title, own.unit, analysis.total(own)) { _1[:self][at] } } +
            metrics.map { |own, at| Report::Column.amount("#{own.title} total", own.unit) { _1[:total][at] } }
        end

        def name_column(key, metric)
          link = lambda do |entry|
            name = entry[:name]
            next if name.start_with?("(")

            key == "gem" ? { view: "methods", metric:, search: "#{name}-" } : { view: "source", metric:, file: name }
          end
          Report::Column.text(key.capitalize, link:) { |entry| Report::Caption.path(entry[:name]) }
        end
      end
    end
  end
end
