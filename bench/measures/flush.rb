# frozen_string_literal: true

module Measures
  # The longest that another thread waits during a flush of 100,000 unique stacks.
  class Flush < Measure
    STACKS = 100_000

    def run
      with_ours("flush") do |child|
        results.add("Unique stacks in the flush", "ours", value: child.call(:fill, stacks: STACKS))
        results.add("Longest hold of the GVL in a flush", "ours", value: child.call(:longest_wait_ms), unit: "ms")
      end
    end
  end
end
