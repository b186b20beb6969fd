# frozen_string_literal: true

require_relative "labels"
require_relative "record"

module Profiler
  class Profile
    # One garbage collection on the timeline.
    class GCEvent
      include Record

      attr_reader :reason, :duration_ns, :end_timestamp_ns, :thread_id, :pid

      def initialize(labels)
        @reason = labels[Labels::GC_REASON]&.to_s
        @major = labels[Labels::GC_TYPE] == "major"
        @duration_ns = Integer(labels.fetch(Labels::GC_DURATION))
        @end_timestamp_ns = Integer(labels.fetch(Labels::END_TIMESTAMP))
        @thread_id = labels[Labels::THREAD_ID]
        @pid = labels[Labels::PID]
        freeze
      end

      def major? = @major
    end
  end
end
