# frozen_string_literal: true

module Measures
  # The share of a core that a worker takes in an idle process.
  class Idle < Measure
    WINDOW_SECONDS = 60

    def run
      with_ours("idle") do |child|
        seconds = WINDOW_SECONDS * (2 * settings.scale).ceil
        sleep(1)
        before = child.call(:cpu)
        sleep(seconds)
        results.add("Idle worker", "ours", value: 100 * (child.call(:cpu) - before) / seconds, unit: "%")
      end
    end
  end
end
