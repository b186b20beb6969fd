# frozen_string_literal: true

module Profiler
  # Repeats work that an interrupt must not lose. Thread.handle_interrupt is not enough, because it cannot defer Ctrl-C
  # or an exception from a trap handler.
  module Interrupts
    # If the block is interrupted, runs it once more and then lets the interrupt propagate. There is no third attempt.
    def self.finishing
      finished = false
      result = yield
      finished = true
      result
    ensure
      yield unless finished
    end
  end
  private_constant :Interrupts
end
