# frozen_string_literal: true

require_relative "chains"
require_relative "grouping"
require_relative "metric"
require_relative "sample_count"
require_relative "tally"

module Profiler
  module Report
    # Computes the tables of methods, lines and groups, for both the text report and the JSON.
    class Analysis
      NOTABLE_BYTES = 1 << 20
      GVL_WAIT = Profile::Frame.new("(waiting for the GVL)", "", [0, 0], nil, nil)

      attr_reader :selection, :metrics, :limit, :by

      # `selection` is a subset of the scope's samples.
      def initialize(scope, selection, metrics: [], limit: 20, by: nil)
        @application = scope.application
        @by_cpu = metrics.empty? && scope.cpu_bound?
        @selection = selection
        @metrics = Metric.main(selection.profile, metrics)
        @limit = limit
        @by = by
      end

      def by_cpu? = @by_cpu && metrics.fetch(0).name == :cpu
      def profile = selection.profile
      def by_method(columns = metrics) = ranked(Tally.by_method(selection, columns))
      def by_line(columns = metrics) = ranked(Tally.by_line(selection, columns))
      def chains(tally) = Chains.new(selection, tally).heaviest(limit)

      # Like #by_method, but GVL waits get a row of their own, as GC does. The method that they follow
      # did not cause them.
      def by_own_method
        waits = gvl_waits
        rest = selection - waits
        return by_method if waits.empty? || rest.empty?

        totals = waits.totals
        values = metrics.map { |metric| totals[metric.name] }
        tally = Tally.new(metrics, metrics.map { |metric| total(metric) })
        tally.rows.push(*Tally.by_method(rest, metrics).rows, Tally::Row.new(GVL_WAIT, values, values, 0))
        ranked(tally)
      end

      # Returns the profile's metrics that have these names.
      def metrics_among(names) = Metric.all(profile).select { |metric| names.include?(metric.name) }

      # Returns pairs of a group's title and its Tally of methods, largest first. Returns nil without `by`.
      def groups(columns = metrics)
        key = by or return
        groups = Grouping.split(selection.having(*columns.map(&:name)), key, @application)
        Tally.by_group(groups, columns, Tally::METHOD).transform_values { |tally| ranked(tally) }
             .sort_by { |title, tally| [by_cpu? ? -own_cpu(tally) : 0, -share(tally), title] }
      end

      # For groups by gem, file or class, returns each group's values including everything that it calls or loads.
      def place_totals(columns = metrics)
        key = by
        return unless key && Grouping.place?(profile, key)

        place = Grouping.place_of(key, @application)
        Tally.of(selection, columns, place).rows.to_h { |row| [place.call(row.frame), row.total] }
      end

      def too_few_samples = SampleCount.warning(selection, (metrics + notable_sizes).uniq(&:name))
      def total(metric) = (@totals ||= selection.totals)[metric.name]

      private

      def ranked(tally) = by_cpu? && tally.metrics.first&.name == :cpu ? tally.rank_by_first : tally
      def gvl_waits = selection.where(Labels::STATE) { |labels| labels[Labels::STATE] == States::GVL_WAIT }
      def own_cpu(tally) = tally.metrics.index { |metric| metric.name == :cpu }&.then { tally.totals[_1] }.to_i

      # The headline shows these totals too, so the warning about too few samples must cover them.
      def notable_sizes = metrics_among(%i[alloc_space inuse_space]).select { total(_1) >= NOTABLE_BYTES }

      def share(tally)
        tally.metrics.each_with_index.sum(0.0) { |metric, index| tally.totals[index].fdiv([total(metric), 1].max) }
      end
    end
  end
end
