# frozen_string_literal: true

require_relative "../../report/counterparts"
require_relative "../../report/metric"
require_relative "../../report/sample_count"
require_relative "frame_table"
require_relative "label_sets"
require_relative "stack_tree"
require_relative "timeline"

module Profiler
  module Formats
    class Html
      # The data that the viewer reads. Long tables are parallel arrays, and refer to each other by index.
      # A profile and its baseline share every table but that of their samples.
      class Payload
        # For these sample types, the reports include idle threads and a server's boot.
        WHOLE_TYPES = %i[alloc_space inuse_space inuse_objects peak_space rss_growth delay queries].freeze

        # `scope` and `baseline` are Report::Scopes. See StackTree for `request`.
        def initialize(scope, baseline, files, time_zero, request: false)
          @scope = scope
          @profile = scope.profile
          @time_zero = time_zero
          @baseline = baseline
          @types = shared_types
          @files = files
          @frames = FrameTable.new(@files, baseline && Report::Counterparts.new(baseline.all.frames, scope.all.frames))
          @stacks = StackTree.new(@frames, request:)
          @labels = LabelSets.new(@profile, by_name: !baseline.nil?)
        end

        def to_h(summary)
          # Two runs have no time axis in common.
          timeline = Timeline.new(@profile, @labels, @time_zero) if @profile.timeline? && !@baseline
          samples = columns(@scope, summary).merge(timeline&.columns || {})
          { **header, samples:, baseline: @baseline&.then { columns(_1, summary) }, timeline: timeline&.to_h,
                      summary: summary.to_h, stacks: @stacks.to_h, **@frames.to_h, files: @files.to_a, **@labels.to_h }
        end

        private

        def shared_types
          types = measured(@profile)
          baseline = @baseline or return types
          types &= measured(baseline.profile)
          types.empty? ? raise(Error, "the two profiles have no sample type in common") : types
        end

        # Adds the count of queries. Every query is counted with its stack, so it shows those too quick to be sampled.
        def measured(profile)
          metrics = Report::Metric.measured(profile)
          metrics += [Report::Metric.new(:queries, "count")] if profile.totals[:queries].to_i.positive?
          metrics.uniq(&:name).map { |each| { name: each.name, unit: each.unit } }
        end

        def folds?(type) = !WHOLE_TYPES.include?(type)

        def header
          { types: @types.map { |type| { name: type[:name], unit: type[:unit], folds: folds?(type[:name]) } },
            defaultType: @profile.default_sample_type, durationNs: @profile.duration_ns,
            startedAtMs: @profile.started_at.to_f * 1000, enoughSamples: Report::SampleCount::ENOUGH }
        end

        def columns(scope, summary)
          samples = rows(scope.profile)
          @frames.releases = scope.all.releases
          { intervalNs: scope.profile.period_ns, noises: noises(scope.all), **left_out(scope, summary),
            stack: samples.map { |sample| @stacks.id(sample.frames) },
            labelSet: samples.map { |sample| @labels.id(sample.labels) },
            values: @types.map { |type| samples.map { |sample| sample.values.fetch(type[:name], 0) } } }
        end

        # The query counts come last, so that columns which do not apply to them can simply be shorter.
        def rows(profile) = profile.samples + Documents.contents(profile).counts(:queries)

        def left_out(scope, summary)
          { idle: (scope.idle.selection if summary.folds_idle?), boot: (scope.boot if summary.folds_boot?) }
            .transform_values { |selection| selection&.flags&.map { |flag| flag ? 1 : 0 } }
        end

        def noises(all)
          @types.map do |type|
            noise = Report::Noise.new(all, Report::Metric.new(type[:name], type[:unit]))
            noise.to_h if noise.recorded?
          end
        end
      end
    end
  end
end
