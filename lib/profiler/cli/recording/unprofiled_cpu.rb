# frozen_string_literal: true

require_relative "../../profile/documents/facts"

module Profiler
  class CLI
    # Records in a profile how much of the command's CPU time was not sampled, such as that of a compiler which it ran.
    class UnprofiledCpu
      # Each Ruby process boots before it is sampled, and saves after. We allow it twice this process's
      # boot time for that.
      BOOTS_PER_PROCESS = 2

      def initialize
        @before_ns = children_ns
        @boot_ns = Process.clock_gettime(Process::CLOCK_PROCESS_CPUTIME_ID, :nanosecond)
      end

      def add_to(profile)
        seen_ns = profile.totals[:cpu] or return profile
        missing_ns = children_ns - @before_ns - seen_ns
        return profile if missing_ns <= BOOTS_PER_PROCESS * @boot_ns * Documents.pids(Documents.of(profile)).size

        Documents::Facts.add_to(profile, [Documents::Facts.comment("unprofiled cpu", missing_ns)])
      end

      private

      def children_ns
        times = Process.times # : untyped
        ((times.cutime + times.cstime) * 1e9).round
      end
    end
  end
end
