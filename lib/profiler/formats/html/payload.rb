# frozen_string_literal: true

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
        def initialize(profile, baseline, files, time_zero)
          @profile = profile
          @time_zero = time_zero
          @baseline = baseline
          @types = shared_types
          @files = files
          @frames = FrameTable.new(@files, diff: !baseline.nil?)
          @stacks = StackTree.new(@frames)
          @labels = LabelSets.new(profile, by_name: !baseline.nil?)
        end

        def to_h(summary)
          # Two runs have no time axis in common.
          timeline = Timeline.new(@profile, @labels, @time_zero) if @profile.timeline? && !@baseline
          samples = columns(@profile).merge(timeline&.columns || {}, { idle: summary&.idle_column })
          { **header, samples:, baseline: baseline_columns, timeline: timeline&.to_h, summary: summary&.to_h,
                      stacks: @stacks.to_h, **@frames.to_h, files: @files.to_a, **@labels.to_h }
        end

        private

        def shared_types
          types = measured(@profile)
          baseline = @baseline or return types
          types &= measured(baseline)
          types.empty? ? raise(Error, "the two profiles have no sample type in common") : types
        end

        def measured(profile) = Report::Metric.measured(profile).map { |each| { name: each.name, unit: each.unit } }

        def header
          { types: @types, defaultType: @profile.default_sample_type, durationNs: @profile.duration_ns,
            startedAtMs: @profile.started_at.to_f * 1000, enoughSamples: Report::SampleCount::ENOUGH }
        end

        def columns(profile)
          samples = profile.samples
          { intervalNs: profile.period_ns, noises: noises(profile),
            stack: samples.map { |sample| @stacks.id(sample.frames) },
            labelSet: samples.map { |sample| @labels.id(sample.labels) },
            values: @types.map { |type| samples.map { |sample| sample.values.fetch(type[:name], 0) } } }
        end

        def noises(profile)
          all = Report::Selection.of(profile)
          @types.map do |type|
            noise = Report::Noise.new(all, Report::Metric.new(type[:name], type[:unit]))
            noise.to_h if noise.recorded?
          end
        end

        def baseline_columns
          baseline = @baseline or return
          @frames.moves = Moves.new(baseline, @profile)
          columns(baseline)
        end
      end
    end
  end
end
