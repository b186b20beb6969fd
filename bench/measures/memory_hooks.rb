# frozen_string_literal: true

require_relative "overhead"
require_relative "rails_overhead"

module Measures
  # CPU time with `allocations` and `heap` under a worker's overhead target, once a session's dense start is over.
  class MemoryHooks < RailsOverhead
    AS_WORKER = { allocations: true, heap: true, overhead_target_percentage: 2.0, lead_in: 1 }.freeze

    def run
      return if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

      with_shops(among: ["ours"]) do |children|
        pairs = rounds(children, seconds: 45) { |child| only(:cpu, pair(child, visits: 10, **AS_WORKER)) }
        add_ratios("Rails CPU, with memory", pairs)
      end
      Overhead.new(settings, results)
              .run(name: "parse, with memory", program: "parse", among: ["ours"], round_seconds: 0.4, **AS_WORKER)
    end
  end
end
