# frozen_string_literal: true

module Measures
  # Resident memory gained in the last three quarters of a run.
  class Growth < Measure
    SECONDS = 16

    def run
      with_children("growth") do |children|
        quarter = SECONDS * settings.scale / 4
        at_once(children) do |child|
          child.call(:start, options: options_for(child))
          sizes = Array.new(4) { child.call(:megabytes_after, seconds: quarter) }
          results.add("Memory growth", child.contender, value: sizes.last - sizes.first, unit: "MB", sizes:)
        end
      end
    end
  end
end
