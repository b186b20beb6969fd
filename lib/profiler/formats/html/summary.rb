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

        # `idle: true` counts waits for work like any others. `growth` is a Report::HeapGrowth of several windows.
        def initialize(profile, idle: false, growth: nil)
          @profile = profile
          @overview = Report::Overview.new(profile, limit: ROWS, idle:)
          @busy = Report::FiberWaits.apart(@overview.busy)
          @growth = growth
        end

        # For each sample, 1 if it only waits for work. Nil if none does, or if they were asked for.
        def idle_column
          @profile.samples.map { |sample| @overview.idle?(sample) ? 1 : 0 } if @overview.folds_idle?
        end

        def to_h
          data = @overview.to_h
          analysis = Report::Analysis.new(@busy)
          data.merge(notes: [*analysis.too_few_samples, *data[:notes], *@growth&.note], places: places(analysis),
                     idle: (data[:idle] if @overview.folds_idle?), leaks: @growth&.lines&.first(ROWS) || [])
        end

        private

        def places(analysis)
          metrics = analysis.metrics.map { |each| { name: each.name, unit: each.unit, whole: analysis.total(each) } }
          { metrics:, gems: split_by("gem"), files: split_by("file") }
        end

        def split_by(key)
          analysis = Report::Analysis.new(@busy, by: key)
          totals = analysis.place_totals or return []
          (analysis.groups || []).first(ROWS).map do |name, tally|
            { name:, self: tally.totals, total: totals.fetch(name, tally.totals) }
          end
        end
      end
    end
  end
end
