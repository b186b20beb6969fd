# frozen_string_literal: true

module Measures
  # What 10,000 fibers cost while they wait: the CPU time between flushes, and the longest hold of the GVL in one.
  class ParkedFibers < Measure
    FIBERS = 10_000
    IDLE_SECONDS = 3

    def run
      with_ours("flush") do |child|
        child.call(:park_fibers, count: FIBERS)
        share = 100 * child.call(:cpu_while_asleep, seconds: IDLE_SECONDS) / IDLE_SECONDS
        results.add("10,000 parked fibers, share of a core", "ours", value: share, unit: "%")
        longest = Array.new(5) { child.call(:longest_wait_ms) }.max
        results.add("10,000 parked fibers, longest hold of the GVL", "ours", value: longest, unit: "ms")
      end
    end
  end
end
