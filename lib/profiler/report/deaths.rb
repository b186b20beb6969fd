# frozen_string_literal: true

module Profiler
  module Report
    # Writes and reads the comment that says a process died. A comment survives merging, and any pprof
    # reader can show it.
    module Deaths
      COMMENT = /\AProcess \d+ died [a-z ,]+ \K(\d{4})-(\d\d)-(\d\d)T(\d\d):(\d\d):(\d\d)Z/

      class << self
        # An idle process stops updating its flight record, so `time` is then only when it was last known to be alive.
        def comment(pid, time, details, idle:)
          stamp = time.getutc.strftime("%FT%TZ")
          "Process #{pid} died #{idle ? "while idle, some time after" : "at"} #{stamp}#{details}"
        end

        # Returns the profile's deaths, latest first, with their times in the local zone.
        def sentences(profile)
          times = profile.comments.to_h { |comment| [comment, time_in(comment)] }.compact
          times.sort_by { |_, time| time }.reverse.map { |comment, time| comment.sub(COMMENT, local(time)) }
        end

        private

        def time_in(comment)
          parts = COMMENT.match(comment)&.captures&.map(&:to_i) # : untyped
          parts && Real::Time.utc(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5])
        rescue ArgumentError
          nil
        end

        def local(time)
          time.getlocal.strftime(time.getlocal.strftime("%F") == Real.time.strftime("%F") ? "%T" : "%F %T")
        end
      end
    end
  end
end
