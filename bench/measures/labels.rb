# frozen_string_literal: true

module Measures
  # The cost of a call to with_labels and to with_trace.
  class Labels < Measure
    def run
      with_ours("labels") do |child|
        child.call(:start, options: options_for(child))
        %w[with_labels with_trace].each do |method|
          times = rounds([child], seconds: 1) { child.call(method) }["ours"]
          add_median(method, "ours", times, unit: "µs") if times.any?
        end
      end
    end
  end
end
