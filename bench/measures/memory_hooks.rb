# frozen_string_literal: true

require_relative "rails_overhead"

module Measures
  # CPU time with `allocations` and `heap` as a worker has them. That takes a session with a whole window behind it, so
  # it cannot be switched in each round. Instead the process is compared with None's, before it starts and after.
  class MemoryHooks < RailsOverhead
    AS_WORKER = { allocations: true, heap: true, overhead_target_percentage: 2.0 }.freeze
    WINDOW_SECONDS = 60
    BOTH = %w[none ours].freeze

    def run(program:)
      return if RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/) || (BOTH - settings.contenders).any?
      return with_shops(among: BOTH) { compare("Rails CPU", _1) { |child| time(child, 5)[:cpu] } } if program == "rails"

      with_children("loads", among: BOTH) do |children|
        in_turn(children) { |child| child.call(:prepare, program:, parked: 0) }
        compare(program, children) { |child| child.call(:time, count: 500) }
      end
    end

    private

    def turn?(_child, _round) = true

    def compare(name, children, &)
      off = rounds(children, seconds: 20, &)
      ours = children.find { |child| child.contender == "ours" }
      ours.call(:start, options: options_for(ours, **AS_WORKER))
      sleep WINDOW_SECONDS
      on = rounds(children, seconds: 30, &)
      phases = { off:, on: }.flat_map { |phase, times| times.values_at(*BOTH).transpose.map { [phase, *_1] } }
      results.add("#{name}, with memory", "ours", unit: "×", **Statistics.bootstrap(phases) { ratio_of_phases(_1) })
    end

    def ratio_of_phases(rounds)
      off, on = rounds.group_by(&:first).values_at(:off, :on).map { |some| some.sum(&:last) / some.sum { _1[1] } }
      on / off
    end
  end
end
