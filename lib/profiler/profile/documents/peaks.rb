# frozen_string_literal: true

require_relative "memory_window"

module Profiler
  module Documents
    # Keeps each process's peak heap during a merge. That is the heap of the window with the highest peak.
    class Peaks
      TYPE = :peak_space

      Peak = Struct.new(:document, :header)

      def initialize
        @peaks = {}
      end

      # `document` must have TYPE as its only sample type.
      def add(document, header, pids)
        key = [pids, MemoryWindow.all(header.comments).map(&:pid).uniq]
        known = @peaks[key]
        @peaks[key] = Peak.new(document, header) unless known && bytes(known.document) >= bytes(document)
      end

      def highest = @peaks.values

      private

      def bytes(document) = document.totals.first.to_i
    end
  end
end
