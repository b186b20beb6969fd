# frozen_string_literal: true

require_relative "fiber_waits"
require_relative "metric"
require_relative "noise"
require_relative "tally"

module Profiler
  module Report
    # One side of a comparison: one profile for each run of the program. Its amounts are those of the mean run, or of
    # the mean request.
    class Runs
      # One amount's value in each run, and the variance that sampling adds to their mean.
      class Amount
        attr_reader :sampling_variance

        def initialize(values, sampling_variance)
          @values = values
          @sampling_variance = sampling_variance
        end

        def runs = @values.size
        def mean = runs == 1 ? @values.fetch(0) : @values.sum.fdiv(runs)
        def squared_deviations = @values.sum(0.0) { |value| (value.to_f - mean.to_f)**2 }
      end

      WAITS = [:wall, FiberWaits::TYPE].freeze

      attr_reader :profiles

      # Idle threads wait longer in any run that is slower, so their waits count only with `idle: true`.
      def initialize(scopes, per_request: false, fibers_apart: true, idle: false)
        @profiles = scopes.map(&:profile)
        @per_request = per_request
        @noises = {}
        @folds_idle = !idle && scopes.any? { |scope| !scope.idle.selection.empty? }
        @whole = scopes.map(&:all)
        @selections = scopes.map { |scope| waits_compared(scope, fibers_apart) }
        @request_counts = profiles.map { |profile| profile.totals.fetch(:requests, 0) }
        return unless per_request && @request_counts.include?(0)

        raise Error, "--per-request needs requests in every profile: the Rack and job integrations count them"
      end

      def empty? = @whole.all? { |run| run.having(*Metric.measured(run.profile).map(&:name)).empty? }
      def requests = @request_counts.sum
      def frames = (@whole + @selections).uniq(&:profile).flat_map(&:frames)
      def folds_idle?(metric) = @folds_idle && WAITS.include?(metric.name)
      def measures = metrics.map { |metric| "#{metric.name} (#{metric.unit})" }.join(", ")

      # The live heap belongs to no request.
      def per_request?(metric) = @per_request && ![*Metric::HEAP, :peak_space].include?(metric.name)

      # Returns the metrics that every run has.
      def metrics = in_every_run(Metric.all(@selections.fetch(0).profile))
      def main_metrics(names) = in_every_run(Metric.main(@selections.fetch(0).profile, names))

      def nothing = Amount.new(profiles.map { 0 }, 0.0)
      def total(metric) = amount(metric, compared(metric).map { |run| run.totals[metric.name] })

      # The block returns a frame's key. For each key, this returns one of its frames and its self amount.
      def own(metric, &key_of) = own_by(metric) { key_of }

      def own_lines(metric, &key_of)
        own_by(metric) do |run|
          line = Tally.line_key(run)
          ->(frame) { key_of.call(frame) if line.call(frame) }
        end
      end

      def endpoints(metric)
        runs = @selections.map { |run| by_endpoint(run) }
        runs.flat_map(&:keys).uniq.select { |name| runs.all? { _1.key?(name) } }.to_h do |name|
          sums = runs.map { |run| run.fetch(name) }
          [name, amount(metric, sums.map { _1[metric.name] }, sums.map { _1[:requests] })]
        end
      end

      private

      def waits_compared(scope, fibers_apart)
        busy = @folds_idle ? scope.all - scope.idle.selection : scope.all
        fibers_apart ? FiberWaits.apart(busy) : busy
      end

      def by_endpoint(run)
        sums = run.group_by(Labels::ENDPOINT) { |labels| labels[Labels::ENDPOINT]&.to_s }.sums
        sums.select { |_, own| own[:requests].positive? }
      end

      def in_every_run(metrics)
        metrics.select do |metric|
          @selections.all? { _1.profile.sample_types.include?(Profile::SampleType.new(metric.name, metric.unit)) }
        end
      end

      # Amounts per request leave out what is spent outside requests, such as a pool's waits, which does
      # not scale with them.
      def compared(metric)
        runs = WAITS.include?(metric.name) ? @selections : @whole
        per_request?(metric) ? runs.map { |run| run.where(Labels::ENDPOINT, &:any?) } : runs
      end

      def own_by(metric)
        runs = compared(metric).map do |run|
          key_of = yield run
          Tally.of(run, [metric], key_of).rows.to_h { |row| [key_of.call(row.frame), row] }
        end
        runs.flat_map(&:to_a).to_h.to_h do |key, row|
          [key, [row.frame, amount(metric, runs.map { |rows| rows[key]&.own&.first || 0 })]]
        end
      end

      def amount(metric, values, counts = nil)
        counts ||= @request_counts if per_request?(metric)
        means = counts ? values.each_with_index.map { |value, at| value.fdiv(counts[at]) } : values
        Amount.new(means, variance(metric, values, counts))
      end

      def variance(metric, values, counts)
        noises = @noises[metric.name] ||= @selections.map { |run| Noise.new(run, metric) }
        values.each_with_index.sum(0.0) do |value, at|
          divisor = values.size * (counts ? counts[at] : 1)
          noises[at].variance(value) / divisor / divisor
        end
      end
    end
  end
end
