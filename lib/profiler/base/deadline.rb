# frozen_string_literal: true

require_relative "native"

module Profiler
  # A moment on the monotonic clock, so that several waits can share one limit.
  class Deadline
    POLL_SECONDS = 0.002

    def initialize(seconds)
      @at = Real.now + seconds
    end

    def remaining = [@at - Real.now, 0.0].max

    def passed? = Real.now >= @at

    # Advances the deadline by whole periods, so that a late caller causes neither drift nor a burst of catching up.
    def advance(period)
      @at += period * (((Real.now - @at) / period).floor + 1) if passed?
    end

    # Whether the block returns true before the deadline. It polls, because a trap handler cannot take a lock.
    def met?
      until yield
        return false if passed?

        Real.sleep(POLL_SECONDS)
      end
      true
    end
  end
  private_constant :Deadline
end
