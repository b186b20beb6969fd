# frozen_string_literal: true

require_relative "../profile/frame_name"
require_relative "metric"
require_relative "noise"
require_relative "tally"

module Profiler
  module Report
    # Two profiles set against each other in one metric.
    class Comparison
      # Chance alone stays within two standard deviations 19 times in 20.
      NOISE_DEVIATIONS = 2

      # One amount, before and after. The whole profile's has no frame.
      class Change
        attr_reader :frame, :before, :after

        def initialize(frame, before, after, margin)
          @frame = frame
          @before = before
          @after = after
          @margin = margin
        end

        def delta = after - before
        def noise? = delta.abs <= @margin
        def percent = before.zero? ? nil : 100.0 * delta / before.abs
        def grew_above?(limit) = delta.positive? && !noise? && (percent || Float::INFINITY) > limit
        def to_h = { before:, after:, change: delta, percent:, noise: noise? }
      end

      # One for each metric asked for, else for each leading metric that both profiles have.
      def self.all(before, after, names, exact_totals:)
        theirs = Metric.all(after).to_h { |metric| [metric.name, metric.unit] }
        shared = Metric.main(before, names).select { |metric| theirs[metric.name] == metric.unit }
        if shared.empty? || shared.size < names.size
          sides = [before, after].map { |side| Metric.all(side).map { "#{_1.name} (#{_1.unit})" }.join(", ") }
          raise Error, "the profiles measure different things: #{sides.join(" against ")}"
        end
        shared.map { |metric| new(before, after, metric, exact_totals:) }
      end

      attr_reader :metric

      # A whole profile's total comes from clocks and counters. Only what is picked out of it is sampled.
      def initialize(before, after, metric, exact_totals:)
        @metric = metric
        @exact_totals = exact_totals
        @before = tally(before)
        @after = tally(after)
        @noise_before = Noise.new(before, metric)
        @noise_after = Noise.new(after, metric)
      end

      def total
        before = @before.totals.fetch(0)
        after = @after.totals.fetch(0)
        Change.new(nil, before, after, @exact_totals ? 0.0 : margin(before, after))
      end

      # Methods whose self amount changed, the largest change first.
      def changes
        all = (@before.keys | @after.keys).map { |key| change(@before[key], @after[key]) }
        all.reject { |change| change.delta.zero? }.sort_by { |change| [-change.delta.abs, change.frame&.name] }
      end

      private

      def change(old_row, new_row)
        before = old_row ? old_row.own.fetch(0) : 0
        after = new_row ? new_row.own.fetch(0) : 0
        frame = (new_row || old_row)&.frame
        Change.new(frame && method_frame(frame), before, after, margin(before, after))
      end

      def method_frame(frame)
        lines = [frame.line, frame.first_line] # : [Integer, Integer]
        Profile::Frame.new(FrameName.method_of(frame.name), frame.file, lines, frame.address, frame.library)
      end

      # Directories are left out of a method's identity: they change with each release and each gem upgrade.
      def tally(profile)
        Tally.new(profile.samples, [metric]) { |frame| [FrameName.stable(frame.name), frame.file.rpartition("/").last] }
      end

      def margin(before, after)
        NOISE_DEVIATIONS * Math.sqrt(@noise_before.variance(before) + @noise_after.variance(after))
      end
    end
  end
end
