# frozen_string_literal: true

module Profiler
  module Documents
    # The memory figures of one window of one process, apart from its samples. They are stored as a comment, so a merged
    # profile keeps those of every window. docs/formats.md describes the text.
    class MemoryWindow
      PREFIX = "#memory "
      FIELD = / (\w+)=(-?\d{1,19}(?:,-?\d{1,19})*)/

      # Parses the memory comments, and returns the valid ones, earliest first.
      def self.all(comments)
        comments.select { |comment| comment.start_with?(PREFIX) }.map { |comment| new(comment) }
                .select { |window| window.pair(:time) }.sort_by(&:start_ns)
      end

      def initialize(comment)
        @fields = comment.scrub.scan(FIELD).to_h { |name, numbers| [name.to_s.to_sym, numbers.to_s] }
      end

      def pid = numbers(:pid).first
      def session = numbers(:session).first
      def start_ns = numbers(:time).fetch(0)
      def end_ns = numbers(:time).first(2).sum
      def peak_bytes = numbers(:peak).first.to_i

      # Returns nil if `name` was not measured. For :rss, :objects and :malloc, the pair is the bytes at the window's
      # start and end. For a sample type, it is the standard deviation of the total, and the weight of a sample.
      def pair(name)
        first, second = numbers(name)
        [first, second] if first && second
      end

      # Returns pairs of a time in nanoseconds since the epoch, and RSS in bytes.
      def readings
        first, last = pair(:rss) || (return [])
        between = numbers(:readings).each_slice(2).map do |microseconds, kibibytes|
          [start_ns + (1000 * microseconds.to_i), 1024 * kibibytes.to_i] # : [Integer, Integer]
        end
        [[start_ns, first], *between.select { |time_ns, _| time_ns < end_ns }, [end_ns, last]]
      end

      private

      def numbers(name) = @fields.fetch(name, "").split(",").map(&:to_i)
    end
  end
end
