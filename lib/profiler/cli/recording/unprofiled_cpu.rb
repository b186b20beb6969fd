# frozen_string_literal: true

require_relative "../../profile/documents/facts"

module Profiler
  class CLI
    # Notes in a profile the CPU time that the command used and the profile lacks, as that of a compiler which it ran.
    class UnprofiledCpu
      # Each Ruby boots and loads this gem before it is sampled, as this process has just done, and saves at its end.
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
