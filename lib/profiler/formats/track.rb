# frozen_string_literal: true

module Profiler
  module Formats
    # One thread's samples and collections. Those without a thread share a track.
    class Track
      NO_STACK = "(no stack)"
      MAX_NAME_LENGTH = 200

      attr_reader :pid, :id, :samples, :gc_events

      def self.of(profile)
        samples = profile.samples.group_by { |sample| Labels.thread_key(sample.labels) }
        events = profile.gc_events.group_by { |event| [event.pid, event.thread_id] }
        (samples.keys | events.keys).map { |key| new(key[0], key[1], samples[key] || [], events[key] || []) }
      end

      def initialize(pid, id, samples, gc_events)
        @pid = pid
        @id = id
        @samples = samples
        @gc_events = gc_events
      end

      def name
        given = samples.filter_map { |sample| sample.labels[Labels::THREAD_NAME] }.last
        (given || (id ? "thread #{id}" : "no thread")).to_s.slice(0, MAX_NAME_LENGTH).to_s
      end

      # The samples that are on the timeline, in order, each with its end.
      def timed_samples
        pairs = [] # : timed
        samples.each do |sample|
          end_ns = sample.labels[Labels::END_TIMESTAMP]
          pairs << [sample, end_ns] if end_ns.is_a?(Integer)
        end
        pairs.sort_by { |_sample, end_ns| end_ns }
      end

      def untimed_samples = samples.reject { |sample| sample.labels[Labels::END_TIMESTAMP].is_a?(Integer) }
    end
  end
end
