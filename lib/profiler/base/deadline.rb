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

    # Moves the deadline on by whole periods, so that a late caller causes neither drift nor a burst of catching up.
    def advance(period)
      @at += period * (((now - @at) / period).floor + 1) if passed?
    end

    # Whether the block returns true before the deadline. It polls, because a trap handler cannot take a lock.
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
