# frozen_string_literal: true

require_relative "copy"

module Profiler
  module Documents
    # The live heaps of the windows in a merge. Each window holds its process's whole heap again, so heaps add up
    # across processes that ran side by side, and never across time.
    class Heaps
      GAUGES = %i[inuse_objects inuse_space].freeze
      # Starts and durations come from two clocks, so a window can seem to begin just before the last one ended.
      CLOCK_SLACK = 0.1

      # `step_ns` is how long the process takes to write its next window, where it has written more than one.
      Heap = Struct.new(:document, :header, :pids, :step_ns)

      def initialize
        @heaps = []
      end

      def add(document, header, pids)
        heap = Heap.new(document, header, pids, 0)
        own = @heaps.select { |other| other.pids == pids }
        later = own.find { |other| follows?(other, heap) }
        return replace(heap, later) if later

        own.select { |other| follows?(heap, other) }.each { |earlier| replace(earlier, heap) }
        @heaps << heap
      end

      # Those of the processes that were alive at the end.
      def latest
        held = @heaps.reject { |heap| heap.document.sample_count.zero? }
        last = held.max_by { |heap| end_ns(heap) } or return []
        held.reject { |heap| follows?(last, heap) && end_ns(heap) + heap.step_ns <= end_ns(last) }
      end

      private

      def replace(earlier, later)
        later.step_ns = [later.step_ns, earlier.step_ns, earlier.header.duration_ns].max.to_i
        @heaps.delete_if { |heap| heap.equal?(earlier) }
      end

      def follows?(later, earlier)
        gap_ns = later.header.start_ns - earlier.header.start_ns
        !earlier.header.start_ns.zero? && gap_ns.positive? &&
          earlier.header.duration_ns - gap_ns <= CLOCK_SLACK * [earlier, later].map { _1.header.duration_ns }.min.to_i
      end

      def end_ns(heap) = heap.header.start_ns + heap.header.duration_ns
    end
  end
end
