# frozen_string_literal: true

require_relative "filter"
require_relative "idle"
require_relative "requests"
require_relative "tests"

module Profiler
  module Report
    # Windows as one filtered profile. Each is merged as it comes, without the labels that the report does not read, so
    # memory follows the number of different stacks and not that of the files.
    class Series
      READ_LABELS = [*Idle::KEYS, *Tests::KEYS, Labels::REQUEST_DURATION, Labels::REQUEST_FAILED, Labels::REPEATS,
                     Labels::PROCESS_NAME].freeze
      # Only whether a sample has a span matters.
      PRESENT = { numbers: :one }.freeze

      # `labels` are kept besides those that reports read. Nil keeps all, for another tool to read.
      def initialize(filter, labels: [])
        @filter = filter
        @asked = labels && (labels + filter.labels.keys)
        @merge = Documents::Merge.new
        @slowest = {}
        @first = nil
        @count = 0
      end

      def add(window, pids)
        @count += 1
        return @first = [window, pids] if @count == 1

        @first&.then { |first| merge(first[0], first[1]) }
        @first = nil
        merge(window, pids)
      end

      # Call it once, after the last `add`.
      def profile = @filter.apply(@first&.first || Documents.to_profile(@merge.document))

      private

      def merge(window, pids)
        asked = @asked or return @merge.add(Documents.of(window))

        rules = READ_LABELS.to_h { |key| [key, key == Labels::SPAN_ID ? PRESENT : Documents::Copy::UNCHANGED] }
        asked.each { |key| rules[key] = Documents::Copy::UNCHANGED }
        source = Documents.of(@filter.apply_labels(window))
        source = with_slowest(source, rules) unless rules.key?(Labels::SLOW_REQUEST)
        @merge.add(source, labels: rules, pids:)
      end

      # Each window has its own slowest requests. Only those that are the slowest so far keep their label.
      def with_slowest(source, rules)
        sets, set_by_sample = Documents.label_groups(source, Requests::SLOW_KEYS)
        kept = sets.map { |labels| slowest_so_far?(labels) }
        return source if kept.none?

        target = Documents::Header.of(source).new_document
        Documents::Copy.new(labels: rules).call(source, target, only: set_by_sample.map { |set| !kept[set] })
        rules[Labels::SLOW_REQUEST] = Documents::Copy::UNCHANGED
        Documents::Copy.new(labels: rules).call(source, target, only: set_by_sample.map { |set| kept[set] })
      end

      def slowest_so_far?(labels)
        endpoint, duration_ns = labels.values_at(*Requests::SLOW_KEYS)
        return false unless duration_ns.is_a?(Integer)

        @slowest[endpoint] = [*@slowest[endpoint], duration_ns].max(Requests::SLOWEST_PER_ENDPOINT)
        @slowest[endpoint].include?(duration_ns)
      end
    end
  end
end
