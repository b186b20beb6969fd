# frozen_string_literal: true

module Profiler
  module Formats
    # One thread's samples and collections. Those without a thread share a track. The waits of the thread's fibers
    # overlap its own time and each other, so they are kept apart from its samples.
    class Track
      NO_STACK = "(no stack)"
      MAX_NAME_LENGTH = 200

      attr_reader :pid, :id, :samples, :fiber_waits, :gc_events

      def self.of(profile)
        samples = profile.samples.group_by { |sample| Labels.thread_key(sample.labels) }
        events = profile.gc_events.group_by { |event| [event.pid, event.thread_id] }
        (samples.keys | events.keys).map { |key| new(key[0], key[1], samples[key] || [], events[key] || []) }
      end

      # One sample for each stack, however many fibers waited there, with only this type of value. The largest is first.
      def self.summed(waits, type)
        totals = Hash.new(0).compare_by_identity # : Hash[Array[Profile::Frame], Integer]
        waits.each { |sample| totals[sample.frames] += sample.values.fetch(type) }
        labels = { Labels::STATE => States::FIBER_WAIT } # : Profile::labels
        totals.sort_by { |_, total| -total }.map { |frames, total| Profile::Sample.new(frames, { type => total }, labels) }
      end

      def initialize(pid, id, samples, gc_events)
        @pid = pid
        @id = id
        @fiber_waits, @samples = samples.partition { |sample| sample.labels[Labels::STATE] == States::FIBER_WAIT }
        @gc_events = gc_events
      end

      def name
        given = (fiber_waits + samples).filter_map { |sample| sample.labels[Labels::THREAD_NAME] }.last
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
