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
      # One thing's value in each run, and the variance that sampling gives to their mean.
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

      attr_reader :profiles

      def initialize(profiles, per_request:, fibers_apart:)
        @profiles = profiles
        @per_request = per_request
        @noises = {}
        all = profiles.map { |profile| Selection.of(profile) }
        @selections = fibers_apart ? all.map { |selection| FiberWaits.apart(selection) } : all
        @request_counts = profiles.map { |profile| profile.totals.fetch(:requests, 0) }
        return unless per_request && @request_counts.include?(0)

        raise Error, "--per-request needs requests in every profile: the Rack and job integrations count them"
      end

      def empty? = @selections.all? { |run| run.having(*Metric.measured(run.profile).map(&:name)).empty? }
      def mean? = @per_request || !profiles.one?
      def requests = @request_counts.sum
      def frames = @selections.flat_map(&:frames)
      def files = frames.map(&:file)
      def measures = metrics.map { |metric| "#{metric.name} (#{metric.unit})" }.join(", ")

      # The live heap belongs to no request.
      def per_request?(metric) = @per_request && ![*Metric::HEAP, :peak_space].include?(metric.name)

      # Those that every run has.
      def metrics = in_every_run(Metric.all(@selections.fetch(0).profile))
      def main_metrics(names) = in_every_run(Metric.main(@selections.fetch(0).profile, names))

      def nothing = Amount.new(profiles.map { 0 }, 0.0)
      def total(metric) = amount(metric, compared(metric).map { |run| run.totals[metric.name] })

      # For each key that the block gives a frame: one of its frames, and its self amount.
      def own(metric, &key_of) = own_by(metric) { key_of }

      def own_lines(metric, &key_of)
        own_by(metric) do |run|
          Tally.line_key(run).then do |line|
            lambda { |frame|
              key_of.call(frame) if line.call(frame)
            }
          end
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

      def by_endpoint(run)
        sums = run.group_by(Labels::ENDPOINT) { |labels| labels[Labels::ENDPOINT]&.to_s }.sums
        sums.select { |_, own| own[:requests].positive? }
      end

      def in_every_run(metrics)
        metrics.select do |metric|
          @selections.all? { _1.profile.sample_types.include?(Profile::SampleType.new(metric.name, metric.unit)) }
        end
      end

      # What is spent outside requests, such as a pool's waits, does not follow their number.
      def compared(metric)
        per_request?(metric) ? @selections.map { |run| run.where(Labels::ENDPOINT, &:any?) } : @selections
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
