# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # How far one process's RSS grew, and how much of that is live Ruby objects, live malloc blocks, and neither.
    class RssAccount
      # Any program takes a few MiB to warm up.
      NOTABLE_RISE_BYTES = 32 << 20
      # A smaller rise matters if it continues to the end.
      STEADY_RISE_BYTES = 8 << 20
      UNEXPLAINED = "The last is usually freed memory that the allocator or Ruby keeps, or fragmentation; it can " \
                    "also be garbage that awaits a collection, JIT code or mmap."
      OVEREXPLAINED = "sizes are sampled, and a block can reuse freed memory or have pages that were never written"

      # Returns the account of the process with the largest notable rise, or nil if no rise is notable.
      def self.of(processes) = all(processes).select(&:notable?).max_by(&:rise)
      def self.of_growing(processes) = all(processes).select(&:keeps_growing?).max_by(&:growth)

      def self.all(processes)
        count = processes.uniq(&:pid).size
        processes.map { |process| new(process, count) }
      end

      # Whether sizes grow like a leak. They are split into three periods, and the minimum must rise in each. That rules
      # out a cache, which fills and then levels off, and garbage, which comes and goes.
      def self.climbs?(thirds, growth)
        thirds.map(&:min).each_cons(2).all? { |earlier, later| later.to_i - earlier.to_i >= growth / 10 }
      end

      def initialize(process, process_count)
        @process = process
        @process_count = process_count
      end

      def rise = @process.peak_bytes - @process.first_bytes
      def growth = @process.last_bytes - @process.first_bytes
      def notable? = rise >= NOTABLE_RISE_BYTES || keeps_growing?
      def keeps_growing? = growth >= STEADY_RISE_BYTES && thirds.size == 3 && RssAccount.climbs?(thirds, growth)

      def course
        first, peak, last = [@process.first_bytes, @process.peak_bytes, @process.last_bytes].map { rounded(_1) }
        subject = @process_count > 1 ? "RSS of process #{@process.pid}, the most of #{@process_count}," : "RSS"
        return "#{subject} rose from #{first} to a peak of #{peak}, and ended at #{last}." if growth < 0.9 * rise

        "#{subject} grew from #{first} to #{last}."
      end

      # Returns a sentence on what the growth consists of. Returns nil unless the live heap was sampled, and the process
      # ended well above where it began.
      def division
        objects = @process.object_growth_bytes
        return unless objects && growth >= STEADY_RISE_BYTES

        blocks = @process.malloc_growth_bytes
        return "Of those #{rounded(growth)}, live Ruby objects are #{rounded(objects)}." unless blocks

        parts(objects, blocks, growth - objects - blocks)
      end

      def to_s = [course, division].compact.join(" ")

      private

      def rounded(bytes) = bytes.abs >= 1 << 30 ? Units.bytes(bytes) : "#{bytes.fdiv(1 << 20).round} MiB"

      def parts(objects, blocks, rest)
        live = "live Ruby objects are #{rounded(objects)}, live malloc blocks #{rounded(blocks)}"
        if rest <= -(1 << 20)
          return "Of what it took, #{live}. That is #{rounded(-rest)} more than RSS gained: #{OVEREXPLAINED}."
        end

        is_large = rest >= (growth / 4).clamp(STEADY_RISE_BYTES / 2, NOTABLE_RISE_BYTES)
        "Of the #{rounded(growth)} that it kept, #{live}, and neither #{rounded([rest, 0].max.to_i)}." \
          "#{" #{UNEXPLAINED}" if is_large}"
      end

      def thirds
        readings = @process.readings
        from_ns = readings.fetch(0)[0]
        length_ns = readings.fetch(-1)[0] - from_ns + 1
        readings.group_by { |time_ns, _| 3 * (time_ns - from_ns) / [length_ns, 1].max }.values.map { _1.map(&:last) }
      end
    end
  end
end
