# frozen_string_literal: true

require_relative "documents/memory_window"
require_relative "record"

module Profiler
  class Profile
    # One process's resident set size (RSS) while one session recorded it, in bytes.
    class ProcessMemory
      include Record

      # `readings` are pairs of a time in nanoseconds since the epoch, and RSS. The two growths say how much live Ruby
      # objects and live malloc blocks grew from the first reading to the last. Each is nil if it was not measured.
      attr_reader :pid, :readings, :peak_bytes, :object_growth_bytes, :malloc_growth_bytes

      def self.all(windows)
        windows.select { |window| window.pair(:rss) }.group_by { |window| [window.pid, window.session] }
               .map { |_, own| new(own) }.freeze
      end

      def initialize(windows)
        @pid = windows.fetch(0).pid
        @readings = windows.flat_map(&:readings).freeze
        @peak_bytes = windows.map(&:peak_bytes).max.to_i
        @object_growth_bytes = growth(windows, :objects)
        @malloc_growth_bytes = growth(windows, :malloc)
        freeze
      end

      def first_bytes = readings.fetch(0)[1]
      def last_bytes = readings.fetch(-1)[1]

      private

      def growth(windows, name)
        first = windows.fetch(0).pair(name)
        last = windows.fetch(-1).pair(name)
        last[1] - first[0] if first && last
      end
    end
  end
end
