# frozen_string_literal: true

require_relative "../profile/frame_name"
require_relative "counterparts"
require_relative "runs"

module Profiler
  module Report
    # Compares two sides in one metric. Each side has one or more runs.
    class Comparison
      # Sampling noise stays within two standard deviations 95% of the time.
      NOISE_DEVIATIONS = 2
      # The same bound when the deviation is estimated from few runs: Student's t, by degrees of
      # freedom, starting at one.
      STUDENT = [12.7, 4.3, 3.2, 2.8, 2.6, 2.4, 2.4, 2.3, 2.3, 2.2].freeze
      SAMPLED_TOTALS = %i[alloc_space inuse_objects inuse_space peak_space].freeze

      # One amount, before and after. Its subject is a frame, an endpoint, or nil for the whole.
      class Change
        attr_reader :subject, :before, :after

        def initialize(subject, before, after, margin)
          @subject = subject
          @before = before
          @after = after
          @margin = margin
        end

        def delta = after - before
        def noise? = delta.abs <= @margin
        def percent = before.zero? ? nil : 100.0 * delta.to_f / Float(before).abs
        def above?(limit) = delta.positive? && (percent || Float::INFINITY) > limit
        def to_h = { before:, after:, change: delta, percent:, noise: noise? }
      end

      # `number` is the line's number on the later side. If it is nil, the frame says where the line used to be.
      Line = Struct.new(:frame, :file, :number)

      # Returns a Comparison for each metric in `names`, or else for each main metric that both sides have.
      def self.all(before, after, names, exact_totals:)
        theirs = after.metrics.to_h { |metric| [metric.name, metric.unit] }
        shared = before.main_metrics(names).select { |metric| theirs[metric.name] == metric.unit }
        if shared.empty? || shared.size < names.size
          raise Error, "the profiles measure different things: #{before.measures} against #{after.measures}"
        end

        keys = Counterparts.new(before.frames, after.frames)
        shared.map { |metric| new(before, after, metric, keys, exact_totals:) }
      end

      attr_reader :metric, :before, :after

      # The total of a whole profile is exact, because it comes from clocks and counters, except for SAMPLED_TOTALS. The
      # total of a filtered part is sampled.
      def initialize(before, after, metric, keys, exact_totals:)
        @before = before
        @after = after
        @metric = metric
        @keys = keys
        @exact_totals = exact_totals && !SAMPLED_TOTALS.include?(metric.name)
      end

      def total = @total ||= change(nil, before.total(metric), after.total(metric), sampled: !@exact_totals)

      # Returns the methods whose self amount changed, largest change first.
      def methods_changed
        @methods_changed ||= begin
          old, new = [before, after].map { |side| side.own(metric) { |frame| @keys.method_key(frame) } }
          changes(old.to_h, new.to_h) { |frame| method_frame(frame) }
        end
      end

      # Covers only the lines whose content both sides recorded. Other code counts as the line that calls it.
      def lines_changed
        @lines_changed ||= begin
          old, new = [before, after].map { |side| side.own_lines(metric) { |frame| @keys.line_key(frame) } }
          changes(old.to_h, new.to_h) { Line.new(_1, @keys.later_file(_1)&.path || _1.file, @keys.later_line(_1)) }
        end
      end

      def compares_lines? = @keys.lines?

      # Compares the mean request of each endpoint that both sides served.
      def endpoints_changed
        old = before.endpoints(metric)
        new = after.endpoints(metric)
        largest_first((old.keys & new.keys).map { |name| change(name, old.fetch(name), new.fetch(name)) })
      end

      private

      def method_frame(frame)
        lines = [frame.line, frame.first_line] # : [Integer, Integer]
        Profile::Frame.new(FrameName.method_of(frame.name), frame.file, lines, frame.address, frame.library,
                           source: frame.source)
      end

      def changes(old, new)
        all = (old.keys | new.keys).map do |key|
          frame, = new[key] || old.fetch(key)
          change(yield(frame), old[key]&.last || before.nothing, new[key]&.last || after.nothing)
        end
        largest_first(all.reject { |each| each.delta.zero? })
      end

      def largest_first(changes) = changes.sort_by { |each| [-each.delta.abs, each.subject.to_s] }

      def change(subject, old, new, sampled: true)
        chance = sampled ? NOISE_DEVIATIONS * Math.sqrt(old.sampling_variance + new.sampling_variance) : 0.0
        Change.new(subject, old.mean, new.mean, [chance, spread(old, new)].max)
      end

      # Returns how far the two means may differ through variation between runs, by Student's t-test.
      def spread(old, new)
        freedom = old.runs + new.runs - 2
        return 0.0 if freedom.zero?

        variance = (old.squared_deviations + new.squared_deviations) / freedom
        STUDENT.fetch(freedom - 1, NOISE_DEVIATIONS) * Math.sqrt(variance * ((1.0 / old.runs) + (1.0 / new.runs)))
      end
    end
  end
end
