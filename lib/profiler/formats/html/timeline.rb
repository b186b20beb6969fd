# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # When samples and garbage collections happened, in nanoseconds since `zero`. Times since the epoch would lose
      # digits in JavaScript.
      class Timeline
        def initialize(profile, label_sets, zero)
          @profile = profile
          @label_sets = label_sets
          @zero_ns = nanoseconds(zero)
          @start = nanoseconds(profile.started_at) - @zero_ns
          @ends = profile.samples.map { |sample| end_of(sample) }
          @spans = profile.samples.map { |sample| [0, *sample.values.values_at(:wall, :cpu).compact].max || 0 }
          samples_by_thread.each { |indexes| remove_overlaps(indexes) }
        end

        # Returns the columns to add to the table of samples.
        def columns = { end: @ends, span: @spans }

        def to_h = { range:, collections: @profile.gc_events.map { |event| collection(event) }, rss: }

        private

        def nanoseconds(time) = (time.to_r * 1_000_000_000).to_i

        def rss
          @profile.memory.group_by(&:pid).map do |pid, sessions|
            { pid:, readings: sessions.flat_map(&:readings).sort.map { |time_ns, bytes| [time_ns - @zero_ns, bytes] } }
          end
        end

        def end_of(sample)
          timestamp = sample.labels[Labels::END_TIMESTAMP]
          timestamp - @zero_ns if timestamp.is_a?(Integer)
        end

        # Leaves out samples that may really overlap: those of waiting fibers, and of non-Ruby threads,
        # which all have id 0.
        def samples_by_thread
          threads = @profile.samples.each_index.group_by do |index|
            labels = @profile.samples.fetch(index).labels
            next if !@ends[index] || labels[Labels::STATE] == States::FIBER_WAIT

            Labels.thread_key(labels) unless labels.fetch(Labels::THREAD_ID, 0).eql?(0)
          end
          threads.except(nil).values
        end

        # The parts of one sample, such as the marking and the sweeping of a GC pause, all end at its timestamp.
        # A thread does one thing at a time, so each part keeps its length and moves earlier, but not to before
        # the profile's start.
        def remove_overlaps(indexes)
          ordered = indexes.sort_by { |index| (end_at(index) * @ends.size) + index }
          limit = end_at(ordered.fetch(-1))
          ordered.reverse_each { |index| limit = (@ends[index] = [end_at(index), limit].min) - @spans.fetch(index) }
          reached = @start
          ordered.each { |index| reached = @ends[index] = [end_at(index), reached + @spans.fetch(index)].max }
        end

        def end_at(index) = @ends[index].to_i

        def collection(event)
          { thread: @label_sets.thread_key(event.pid, event.thread_id).to_s, end: event.end_timestamp_ns - @zero_ns,
            duration: event.duration_ns, major: event.major?, reason: event.reason || "unknown reason" }
        end

        def range
          moments = [@start, @start + @profile.duration_ns]
          moments.clear if @zero_ns.zero? # The profile does not say when it started.
          @ends.zip(@spans) { |finish, span| moments.push(finish - span.to_i, finish) if finish }
          @profile.gc_events.each do |event|
            finish = event.end_timestamp_ns - @zero_ns
            moments.push(finish - event.duration_ns, finish)
          end
          first = moments.min || 0
          [first, [moments.max || 0, first + 1000].max]
        end
      end
    end
  end
end
