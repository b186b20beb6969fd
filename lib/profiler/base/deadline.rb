# frozen_string_literal: true

module Profiler
  # A moment on the monotonic clock, so that several waits can share one limit.
  class Deadline
    POLL_SECONDS = 0.002

    def initialize(seconds)
      @at = now + seconds
    end

    def remaining = [@at - now, 0.0].max

    def passed? = now >= @at

    # Moves on by whole periods, so that lateness neither adds up nor causes a burst.
    def advance(period)
      @at += period * (((now - @at) / period).floor + 1) if passed?
    end

    # Waits for the block to come true, and says whether it did in time. It polls: a trap handler may take no lock.
    def met?
      until yield
        return false if passed?

        sleep(POLL_SECONDS)
      end
      true
    end

    private

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC).to_f
  end
  private_constant :Deadline
end
