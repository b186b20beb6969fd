# frozen_string_literal: true

module Profiler
  # Thread.handle_interrupt cannot defer Ctrl-C, or an exception from a trap handler. Work that must not be lost to one
  # is therefore done again.
  module Interrupts
    # If the block is cut short, runs it once more and then lets the interrupt through. A second interrupt ends it.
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
