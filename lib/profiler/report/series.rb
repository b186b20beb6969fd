# frozen_string_literal: true

require_relative "filter"
require_relative "idle"
require_relative "slow_requests"
require_relative "tests"

module Profiler
  module Report
    # Merges windows into one profile. Each is merged as it is added, without the labels that the report does not read,
    # so memory use depends on the number of distinct stacks and not on the number of files.
    class Series
      READ_LABELS = [*Idle::KEYS, *Tests::KEYS, Labels::REQUEST_DURATION, Labels::REQUEST_FAILED, Labels::REPEATS,
                     Labels::HOLDS, Labels::PROCESS_NAME].freeze
      # Reports only need to know whether a sample has a span, so every span id becomes 1.
      PRESENT = { numbers: :one }.freeze
      UNCHANGED = Documents::Copy::UNCHANGED
      MARKED = SlowRequests::MARKS.to_h { |key| [key, UNCHANGED] }.freeze

      # `labels` are kept in addition to those that reports read. Nil keeps all labels, for another tool to read.
      def initialize(filter, labels: [])
        @filter = filter
        @asked = labels
        @merge = Documents::Merge.new
        @slowest = {}
        @followed = {}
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

      # Returns the merged profile, which is not yet filtered. Call it once, after the last `add`.
      def profile = @first&.first || Documents.to_profile(@merge.document)

      private

      def merge(window, pids)
        asked = @asked or return @merge.add(Documents.of(window))

        rules = READ_LABELS.to_h { |key| [key, key == Labels::SPAN_ID ? PRESENT : UNCHANGED] }
        asked.each { |key| rules[key] = UNCHANGED }
        source = @filter.labels.empty? ? Documents.of(window) : with_wanted(Selection.of(window), rules)
        source = with_slowest(source, rules) if MARKED.none? { |key, _| rules.key?(key) }
        @merge.add(source, labels: rules, pids:)
      end

      # Only the samples that match the filter keep the labels that it tests, which may have a new value
      # for every request.
      def with_wanted(all, rules)
        wanted = @filter.labelled(all)
        target = Documents::Header.of(Documents.of(all.profile)).new_document
        (all - wanted).copy(target, by: Documents::Copy.new(labels: rules.merge(MARKED)))
        @filter.labels.each_key { |key| rules[key] = UNCHANGED }
        wanted.copy(target, by: Documents::Copy.new(labels: rules.merge(MARKED)))
      end

      # Each window labels its own slowest requests. Only the slowest so far, across windows, keep those labels.
      def with_slowest(source, rules)
        sets, set_by_sample = Documents.label_groups(source, SlowRequests::KEYS)
        kept = sets.map { |labels| slowest_so_far?(labels) }
        return source if kept.none?

        target = Documents::Header.of(source).new_document
        Documents::Copy.new(labels: rules).call(source, target, only: set_by_sample.map { |set| !kept[set] })
        rules.update(MARKED)
        Documents::Copy.new(labels: rules).call(source, target, only: set_by_sample.map { |set| kept[set] })
      end

      # A request that kept its labels in an earlier window keeps them until it ends, or it would seem unfinished.
      def slowest_so_far?(labels)
        request = SlowRequests.request(labels) or return false
        slowest = @slowest[request.endpoint] ||= {}
        name = request.start_ns || request.duration_ns
        slowest[name] = request.duration_ns
        slowest.delete(slowest.key(slowest.values.min.to_i)) if slowest.size > SlowRequests::PER_ENDPOINT
        @followed[name] = true if request.start_ns && slowest.key?(name)
        slowest.key?(name) || @followed.key?(name)
      end
    end
  end
end
