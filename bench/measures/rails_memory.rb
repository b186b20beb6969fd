# frozen_string_literal: true

require_relative "../support/shoppers"

module Measures
  # Resident memory of the Rails example beyond that of a process with no profiler, the profiler's code included.
  # Sampling at 1 ms gathers in seconds about as many stacks as a minute does at the default interval.
  class RailsMemory < Measure
    VISITS = 100

    def run
      with_children("shop") do |children|
        sizes = at_once(children) { |child| measure(child) }
        bare = sizes.delete("none") or next
        sizes.each do |contender, size|
          size.each do |moment, megabytes|
            results.add("Extra memory on Rails, #{moment}", contender, value: megabytes - bare[moment], unit: "MB")
          end
        end
      end
    end

    private

    def measure(child)
      shoppers = Shoppers.new(child.call(:serve))
      child.call(:start, options: options_for(child, interval_ms: 1))
      shoppers.visit((VISITS * settings.scale).ceil)
      sampling = child.call(:megabytes, field: "VmRSS")
      child.call(:stop)
      child.call(:write)
      { sampling:, peak: child.call(:megabytes, field: "VmHWM") }
    end
  end
end
