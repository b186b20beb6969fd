# frozen_string_literal: true

require_relative "../profile/documents/facts"
require_relative "split"

module Profiler
  module Report
    # The slowest requests, each with its parts and its costliest lines.
    class SlowRequests
      KEYS = [Labels::ENDPOINT, Labels::SLOW_REQUEST].freeze
      PER_ENDPOINT = 3
      LINES_SHOWN = 3

      # A filter chooses among the requests. What each is made of is a statement about the whole request.
      def initialize(scope)
        @chosen = scope.all
        @whole = scope.whole.all
        @application = scope.application
        @clock = Metric.clock(@whole.profile)
        @split = Split.new(@whole, *KEYS)
      end

      # Each endpoint's slowest request comes before any endpoint's second, so that one endpoint cannot fill the list.
      def first(limit)
        chosen = in_turns(Split.new(@chosen, *KEYS).keys.select { |_, duration| duration.is_a?(Integer) }).first(limit)
        theirs = @whole.group_by(*KEYS) { |labels| chosen.find { _1 == labels.values_at(*KEYS) } }
        lines = @application.lines(theirs, @clock, LINES_SHOWN)
        chosen.sort_by { |_, duration| -duration }.map { |request| entry(request, lines[request] || []) }
      end

      private

      def in_turns(requests)
        ranked = requests.group_by(&:first).values.flat_map do |own|
          own.max_by(PER_ENDPOINT, &:last).each_with_index.to_a
        end
        ranked.sort_by { |request, place| [place, -request.last] }.map(&:first)
      end

      def entry(request, lines)
        endpoint, duration_ns = request
        scaled = lines.map do |line|
          times = line.slice(:value, :total, :call_value, :wait_value).compact
          line.merge(times.transform_values { |time_ns| @split.scale(request, time_ns, duration_ns) })
        end
        { endpoint:, duration_ns:, split: @split.parts(request, duration_ns), lines: scaled,
          unseen_ns: unseen_ns(duration_ns, @split.sampled_ns(request)) }
      end

      # A request is known to be slow only once it ends, so its samples in an earlier window are not marked as its own.
      def unseen_ns(duration_ns, sampled_ns)
        least_ns = [duration_ns / 5, 2 * @whole.profile.period_ns.to_i].max.to_i
        windows = Documents::Facts.of(@whole.profile, "window")
        @clock == :wall && windows != ["first"] && duration_ns - sampled_ns > least_ns ? duration_ns - sampled_ns : 0
      end
    end
  end
end
