# frozen_string_literal: true

module Measures
  # Our memory at ten times the size, over that at the size given here. Each is measured in a new process.
  class Scaling < Measure
    SIZES = { stacks: 1000, threads: 100, depth: 100 }.freeze

    def run
      SIZES.each do |dimension, size|
        bytes = [size, size * 10].filter_map { |count| with_ours("scaling") { _1.call(dimension, count:) }&.[]("ours") }
        next if bytes.size < 2

        results.add("Memory at ten times the #{dimension}", "ours", value: bytes.last.fdiv(bytes.first), unit: "×",
                                                                    bytes:)
      end
    end
  end
end
