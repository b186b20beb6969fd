# frozen_string_literal: true

require_relative "memory_window"

module Profiler
  module Documents
    # What was live at the peak of each window in a merge. A process's peak is that of its highest window.
    class Peaks
      TYPE = :peak_space

      Peak = Struct.new(:document, :header)

      def initialize
        @peaks = {}
      end

      # `document` has that one sample type.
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
