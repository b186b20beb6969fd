# frozen_string_literal: true

module Profiler
  module Report
    # Some of a profile's samples, readable as the profile is.
    class Selection
      attr_reader :samples

      def initialize(profile, samples)
        @profile = profile
        @samples = samples
      end

      def sample_types = @profile.sample_types
      def default_sample_type = @profile.default_sample_type
      def started_at = @profile.started_at
      def duration_ns = @profile.duration_ns
      def period_ns = @profile.period_ns
      def comments = @profile.comments
      def timeline? = @profile.timeline?
      def threads = @threads ||= Profile::ThreadSummary.all(samples, sample_types, comments)

      def totals = sample_types.to_h { |type| [type.name, samples.sum { |sample| sample.values.fetch(type.name, 0) }] }

      def gc_events
        kept = threads.group_by { |thread| [thread.id, thread.pid] }
        @profile.gc_events.select { |event| kept.key?([event.thread_id, event.pid]) }
      end
    end
  end
end
