# frozen_string_literal: true

require_relative "../runtime/session"

module Profiler
  class CLI
    # A short program that times its own parts with the system's clocks, so that a profile of it can be checked.
    class KnownProgram
      # The method of each part, and the sample type to compare with the clock.
      PARTS = {
        "CPU of a Ruby loop" => ["ruby_loop", :cpu], "CPU of a C method" => ["c_method", :cpu],
        "CPU of another thread" => ["other_loop", :cpu], "wall time of a sleep" => ["nap", :wall]
      }.freeze
      PART_NS = 300_000_000
      # The CPU clock is read only this often, because a busy kernel tends to preempt a thread at that system call.
      ROUND_NS = 50_000_000
      # Sampling can misplace an interval or two at each end of a part.
      TOLERANCE = 0.15

      # What the profile and the clock say about one part.
      class Result
        attr_reader :title, :profile_ns, :clock_ns

        def initialize(title, profile_ns, clock_ns)
          @title = title
          @profile_ns = profile_ns
          @clock_ns = clock_ns
        end

        def right? = (profile_ns - clock_ns).abs <= TOLERANCE * clock_ns
      end

      def initialize
        @clocked_ns = {}
        @text = "a" * 500_000
      end

      # Runs the program under a session with the default options. Raises Errno::EINVAL where a clock is missing.
      def results
        cpu_ns # A missing clock must raise before any thread starts.
        samples = record&.samples || []
        PARTS.map do |title, (method, type)|
          inside = samples.select { |sample| inside?(sample, method) }
          Result.new(title, inside.sum { |sample| sample.values.fetch(type) }, @clocked_ns.fetch(method))
        end
      end

      private

      # The other thread starts before the session and ends after it, which tests reading a clock from another thread.
      def record
        done = Queue.new
        other = Thread.new { Thread.stop || (done.push(other_loop) && Thread.stop) }
        Thread.pass until other.stop?
        session = Session.new(Options.new).start
        sleeper = Thread.new { nap }
        ruby_loop
        c_method
        other.wakeup && done.pop && sleeper.join
        session.stop
      ensure
        other&.kill
      end

      def inside?(sample, method)
        return false if method == "c_method" && sample.frames.none? { |frame| frame.name == "String#sum" }

        sample.frames.any? { |frame| frame.file == __FILE__ && frame.name.match?(/\b#{method}\z/) }
      end

      def ruby_loop = burn("ruby_loop") { count }
      def other_loop = burn("other_loop") { count }
      def c_method = burn("c_method") { @text.sum }

      def count
        left = 10_000
        left -= 1 while left.positive?
      end

      def burn(method)
        started_ns = cpu_ns
        while cpu_ns - started_ns < PART_NS
          round_end_ns = wall_ns + ROUND_NS
          yield while wall_ns < round_end_ns
        end
        @clocked_ns[method] = cpu_ns - started_ns
      end

      def nap
        started_ns = wall_ns
        sleep(2 * PART_NS / 1e9)
        @clocked_ns["nap"] = wall_ns - started_ns
      end

      def cpu_ns = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
      def wall_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    end
  end
end
