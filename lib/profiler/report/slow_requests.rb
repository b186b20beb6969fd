# frozen_string_literal: true

require_relative "../profile/documents/facts"
require_relative "split"

module Profiler
  module Report
    # The slowest requests, each with the parts of its time and its costliest lines. A request that spans several
    # windows is identified by its start time, and is unfinished unless one of the windows saw it end.
    class SlowRequests
      Request = Struct.new(:endpoint, :duration_ns, :start_ns, :unfinished)

      # The labels that tell one request from another.
      MARKS = [Labels::SLOW_REQUEST, Labels::REQUEST_START, Labels::UNFINISHED].freeze
      KEYS = [Labels::ENDPOINT, *MARKS].freeze
      PER_ENDPOINT = 3
      LINES_SHOWN = 3

      # Returns the Request that these labels describe, or nil. It knows only what this window saw.
      def self.request(labels)
        duration_ns = labels[Labels::SLOW_REQUEST] || labels[Labels::UNFINISHED]
        return unless duration_ns.is_a?(Integer) && labels.key?(Labels::ENDPOINT)

        Request.new(labels[Labels::ENDPOINT], duration_ns, labels[Labels::REQUEST_START], !labels[Labels::SLOW_REQUEST])
      end

      # A filter only chooses which requests are listed. Their parts and lines always come from the unfiltered samples.
      def initialize(scope)
        @chosen = scope.all
        @whole = scope.whole.all
        @application = scope.application
        @clock = Metric.clock(@whole.profile)
        @split = Split.new(@whole, *KEYS) { whole_request(_1) }
      end

      # Each endpoint's slowest request comes before any endpoint's second, so that one endpoint cannot fill the list.
      def first(limit)
        chosen = in_turns(Split.new(@chosen, *KEYS) { whole_request(_1) }.keys).first(limit)
        theirs = @whole.group_by(*KEYS) { |labels| whole_request(labels).then { _1 if chosen.include?(_1) } }
        lines = @application.lines(theirs, @clock, LINES_SHOWN)
        chosen.sort_by { -_1.duration_ns }.map { |request| entry(request, lines[request] || []) }
      end

      private

      def whole_request(labels) = SlowRequests.request(labels)&.then { |part| latest.fetch(part.start_ns, part) }

      # Maps the start time of each request that spans several windows to the latest that is known of it.
      def latest
        @latest ||= begin
          parts = @whole.group_by(*KEYS) { SlowRequests.request(_1) }.sums.keys # : Array[Request]
          parts.select(&:start_ns).sort_by { [_1.unfinished ? 0 : 1, _1.duration_ns] }.to_h { [_1.start_ns, _1] }
        end
      end

      def in_turns(requests)
        ranked = requests.group_by(&:endpoint).values.flat_map do |own|
          own.max_by(PER_ENDPOINT, &:duration_ns).each_with_index.to_a
        end
        ranked.sort_by { |request, place| [place, -request.duration_ns] }.map(&:first)
      end

      def entry(request, lines)
        duration_ns = request.duration_ns
        scaled = lines.map do |line|
          times = line.slice(:value, :total, :call_value, :wait_value).compact
          line.merge(times.transform_values { |time_ns| @split.scale(request, time_ns, duration_ns) })
        end
        { **request.to_h, split: @split.parts(request, duration_ns), lines: scaled,
                          unseen_ns: unseen_ns(duration_ns, @split.sampled_ns(request)) }
      end

      # Returns the request's time without samples. Some of its windows may not have been read, or were lost
      # with their process.
      def unseen_ns(duration_ns, sampled_ns)
        least_ns = [duration_ns / 5, 2 * @whole.profile.period_ns.to_i].max.to_i
        windows = Documents::Facts.of(@whole.profile, "window")
        @clock == :wall && windows != ["first"] && duration_ns - sampled_ns > least_ns ? duration_ns - sampled_ns : 0
      end
    end
  end
end
