# frozen_string_literal: true

require "time"

module Profiler
  class CLI
    # The time that --since and --until, or one side of a diff, ask about.
    class TimeRange
      SECONDS = { "s" => 1, "m" => 60, "h" => 3600, "d" => 86_400 }.freeze
      AGO = /\A(?:\d+(?:\.\d+)?[smhd])+\z/i
      CLOCK = /\A([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d))?\z/
      DATE = /\A(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d(?:\.\d+)?)? ?(Z|[+-]\d\d(?::?\d\d)?)?)?\z/i

      class << self
        # Nil if the text is no time. A time of day is the latest that has passed, or the first after `from`.
        def time(text, from: nil)
          case text.b.strip
          when AGO then Time.now - seconds(text.downcase)
          when CLOCK then time_of_day(Regexp.last_match.to_a.drop(1).map(&:to_i), from)
          when DATE then date(Regexp.last_match.to_a.drop(1))
          end
        end

        # "FROM..TO", with either left out. Nil if the text is no range.
        def parse(text)
          from, dots, to = text.b.partition("..")
          return if dots.empty? || (from + to).empty? || [from, to].any? { |part| !part.empty? && !time(part) }

          new(from.empty? ? nil : from, to.empty? ? nil : to)
        end

        private

        def seconds(text)
          SECONDS.sum(0.0) { |unit, length| text.scan(/[\d.]+(?=#{unit})/).sum { Float(_1.to_s) } * length }
        end

        def time_of_day(clock, from)
          base = from&.getlocal || Time.now
          times = [-1, 0, 1].map do |days|
            day = Time.new(base.year, base.month, base.day, 12) + (days * SECONDS.fetch("d"))
            Time.new(day.year, day.month, day.day, clock[0], clock[1], clock[2])
          end
          from ? times.find { |time| time > base } : times.reverse.find { |time| time <= base }
        end

        def date(parts)
          day, clock, seconds, zone = parts
          time = Time.iso8601("#{day}T#{clock || "00:00"}#{seconds || ":00"}#{zone&.upcase}")
          time if time.strftime("%F") == day # Time takes February 30 for a day in March.
        rescue ArgumentError
          nil
        end
      end

      def initialize(since, until_text)
        @from = since && TimeRange.time(since)
        @to = until_text && TimeRange.time(until_text, from: @from)
        raise UsageError, "the time range ends before it begins: #{self}" if @from&.then { |from| @to&.<=(from) }
      end

      # A window cannot be cut, so it counts whole if any of it is in the range.
      def overlap?(from, to) = !(@from&.>=(to) || @to&.<=(from))
      def window?(profile) = overlap?(profile.started_at, profile.started_at + Rational(profile.duration_ns, 10**9))

      def to_s
        { "since" => @from, "until" => @to }.compact.map { |word, time| "#{word} #{time&.getlocal&.iso8601}" }.join(" ")
      end
    end
  end
end
