# frozen_string_literal: true

module Measures
  # One sample beside a bare walk of the same stack, and how many samples an interval of 1 ms gives.
  class Sample < Measure
    WALKS = { as_often: "as often", in_a_loop: "in a loop" }.freeze

    def run
      with_ours("sample") do |child|
        child.call(:round, options: options_for(child))
        costs = rounds([child], seconds: 5) { child.call(:round, options: options_for(child)) }["ours"]
        costs.reject! { |round| round[:samples].zero? }
        next if costs.empty?

        record(costs)
        results.add("Objects allocated while sampling", "ours", value: costs.sum { |round| round[:objects] })
        record_rate(child)
      end
    end

    private

    def record(costs)
      add_median("One sample", "ours", costs.map { |round| sample_ns(round) / 1000 }, unit: "µs")
      WALKS.each do |walk, words|
        add_median("A bare walk, #{words}", "ours", costs.map { |round| round[walk] / 1000 }, unit: "µs")
        add_median("One sample over a bare walk, #{words}", "ours", costs.map { sample_ns(_1) / _1[walk] }, unit: "×")
      end
    end

    def record_rate(child)
      rates = Array.new(8) { child.call(:samples_per_cpu_second, options: options_for(child, interval_ms: 1)) }
      add_median("Samples per CPU second at 1 ms", "ours", rates)
    end

    def sample_ns(round) = round[:time_ns].fdiv(round[:samples])
  end
end
