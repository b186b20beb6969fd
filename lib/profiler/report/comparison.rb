# frozen_string_literal: true

require_relative "../profile/frame_name"
require_relative "file_keys"
require_relative "runs"

module Profiler
  module Report
    # Two sides, each of one run or several, set against each other in one metric.
    class Comparison
      # Chance alone stays within two standard deviations 19 times in 20.
      NOISE_DEVIATIONS = 2
      # The same where the deviation is itself estimated from few runs: Student's t, from one degree of freedom up.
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

      # One for each metric asked for, else for each leading metric that both sides have.
      def self.all(before, after, names, exact_totals:)
        theirs = after.metrics.to_h { |metric| [metric.name, metric.unit] }
        shared = before.main_metrics(names).select { |metric| theirs[metric.name] == metric.unit }
        if shared.empty? || shared.size < names.size
          raise Error, "the profiles measure different things: #{before.measures} against #{after.measures}"
        end

        keys = FileKeys.new(before.files, after.files)
        shared.map { |metric| new(before, after, metric, keys, exact_totals:) }
      end

      attr_reader :metric, :before, :after

      # A whole profile's total comes from clocks and counters, but for those of SAMPLED_TOTALS. What is picked out of
      # it is sampled.
      def initialize(before, after, metric, keys, exact_totals:)
        @before = before
        @after = after
        @metric = metric
        @keys = keys
        @exact_totals = exact_totals && !SAMPLED_TOTALS.include?(metric.name)
      end

      def total = @total ||= change(nil, before.total(metric), after.total(metric), sampled: !@exact_totals)

      # Those whose self amount changed, the largest change first.
      def methods_changed
        @methods_changed ||= begin
          old = before.own(metric) { |frame| method_key(frame, @keys.before(frame.file)) }
          changes(old, after.own(metric) { |frame| method_key(frame, @keys.after(frame.file)) }) { method_frame(_1) }
        end
      end

      # A line is followed when an edit above it has moved its method.
      def lines_changed
        @lines_changed ||= begin
          moves = method_moves
          old = before.own_lines(metric) do |frame|
            file = @keys.before(frame.file)
            [file, frame.line + moves.fetch(method_key(frame, file), 0)]
          end
          changes(old, after.own_lines(metric) { |frame| [@keys.after(frame.file), frame.line] }, &:itself)
        end
      end

      # The mean request of each endpoint that both sides served.
      def endpoints_changed
        old = before.endpoints(metric)
        new = after.endpoints(metric)
        largest_first((old.keys & new.keys).map { |name| change(name, old.fetch(name), new.fetch(name)) })
      end

      private

      def method_key(frame, file) = [FrameName.stable(frame.name), file]

      def method_frame(frame)
        lines = [frame.line, frame.first_line] # : [Integer, Integer]
        Profile::Frame.new(FrameName.method_of(frame.name), frame.file, lines, frame.address, frame.library)
      end

      def method_moves
        old = first_lines(before) { |path| @keys.before(path) }
        first_lines(after) { |path| @keys.after(path) }.to_h { |key, line| [key, line - old.fetch(key, line)] }
      end

      def first_lines(side)
        side.frames.select { |frame| frame.first_line.positive? && FrameName.method_of(frame.name) == frame.name }
            .to_h { |frame| [method_key(frame, yield(frame.file)), frame.first_line] }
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

      # How far the two means may differ because runs do, by Student's test.
      def spread(old, new)
        freedom = old.runs + new.runs - 2
        return 0.0 if freedom.zero?

        variance = (old.squared_deviations + new.squared_deviations) / freedom
        STUDENT.fetch(freedom - 1, NOISE_DEVIATIONS) * Math.sqrt(variance * ((1.0 / old.runs) + (1.0 / new.runs)))
      end
    end
  end
end
