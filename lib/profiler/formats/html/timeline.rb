# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # When samples and collections happened, in nanoseconds since the start: epoch times lose digits in JavaScript.
      class Timeline
        def initialize(profile, label_sets)
          @profile = profile
          @label_sets = label_sets
          @start_ns = (profile.started_at.to_r * 1_000_000_000).to_i
          @ends = profile.samples.map { |sample| end_of(sample) }
          @spans = profile.samples.map { |sample| [0, *sample.values.values_at(:wall, :cpu).compact].max || 0 }
        end

        # To go beside the other columns of the samples.
        def columns = { end: @ends, span: @spans }

        def to_h = { range:, collections: @profile.gc_events.map { |event| collection(event) } }

        private

        def end_of(sample)
          timestamp = sample.labels[Labels::END_TIMESTAMP]
          timestamp - @start_ns if timestamp.is_a?(Integer)
        end

        def collection(event)
          { thread: @label_sets.thread_title(event.pid, event.thread_id).to_s, end: event.end_timestamp_ns - @start_ns,
            duration: event.duration_ns, major: event.major?, reason: event.reason || "unknown reason" }
        end

        def range
          moments = [0, @profile.duration_ns]
          moments.clear if @start_ns.zero? # The profile does not say when it started.
          @ends.zip(@spans) { |finish, span| moments.push(finish - span.to_i, finish) if finish }
          @profile.gc_events.each do |event|
            finish = event.end_timestamp_ns - @start_ns
            moments.push(finish - event.duration_ns, finish)
          end
          first = moments.min || 0
          [first, [moments.max || 0, first + 1000].max]
        end
      end
    end
  end
end
