# frozen_string_literal: true

require_relative "chains"
require_relative "grouping"
require_relative "metric"
require_relative "sample_count"
require_relative "tally"

module Profiler
  module Report
    # The tables of methods, lines and groups, for the text and the JSON form alike.
    class Analysis
      NOTABLE_BYTES = 1 << 20
      GVL_WAIT = Profile::Frame.new("(waiting for the GVL)", "", [0, 0], nil, nil)

      attr_reader :selection, :metrics, :limit, :by

      # `selection` is a part of the scope's samples.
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

      # A wait for the GVL is not the doing of the method that it follows, so it has a row of its own, as GC has.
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

      # The metrics that the profile has of these names.
      def metrics_among(names) = Metric.all(profile).select { |metric| names.include?(metric.name) }

      # Pairs of a title and its methods, the largest first; nil unless groups were asked for.
      def groups(columns = metrics)
        key = by or return
        groups = Grouping.split(selection.having(*columns.map(&:name)), key, @application)
        Tally.by_group(groups, columns, Tally::METHOD).transform_values { |tally| ranked(tally) }
             .sort_by { |title, tally| [by_cpu? ? -own_cpu(tally) : 0, -share(tally), title] }
      end

      # For groups by gem, file or class: the values of each with all that it calls or loads.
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

      # The headline gives these totals too.
      def notable_sizes = metrics_among(%i[alloc_space inuse_space]).select { total(_1) >= NOTABLE_BYTES }

      def share(tally)
        tally.metrics.each_with_index.sum(0.0) { |metric, index| tally.totals[index].fdiv([total(metric), 1].max) }
      end
    end
  end
end
