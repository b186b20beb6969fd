# frozen_string_literal: true

require_relative "../support/shoppers"

module Measures
  # CPU time, time per request (the inverse of throughput) and p99 of the Rails example, with a profiler over without.
  class RailsOverhead < Measure
    WARM_UP_VISITS = 25
    ROUND_VISITS = 1

    def run
      with_shops { |children| record(rounds(children, seconds: 90) { |child| pair(child) }) }
    end

    private

    def with_shops(server: "puma", among: Contenders::NAMES)
      with_children("shop", among:) do |children|
        @shoppers = at_once(children) { |child| Shoppers.new(child.call(:serve, server:)) }
        at_once(children) { |child| warm_up(child) }
        yield children
      end
    end

    def warm_up(child)
      @shoppers[child.contender].visit(WARM_UP_VISITS)
      pair(child)
    end

    def pair(child, lead_in: 0, visits: ROUND_VISITS, **options)
      %i[off on].shuffle.to_h do |state|
        child.call(:start, options: options_for(child, **options)) if state == :on
        settle(@shoppers[child.contender], state == :on ? lead_in : 0)
        round = time(child, visits)
        child.call(:stop) if state == :on
        [state, round]
      end
    end

    def settle(shoppers, seconds)
      deadline = Meter.now + seconds
      shoppers.visit(1)
      shoppers.visit(1) while Meter.now < deadline
    end

    def time(child, visits)
      cpu = child.call(:cpu)
      started = Meter.now
      latencies = @shoppers[child.contender].visit(visits)
      { latencies:, wall: Meter.now - started, cpu: child.call(:cpu) - cpu }
    end

    def record(rounds)
      { "Rails CPU" => :cpu, "Rails time per request" => :wall }.each do |name, key|
        add_ratios(name, rounds.transform_values { |pairs| pairs.map { |pair| only(key, pair) } })
      end
      rounds.each do |contender, pairs|
        ratio = Statistics.bootstrap(pairs) { |some| p99(some, :on) / p99(some, :off) }
        results.add("Rails p99", contender, unit: "×", **ratio)
      end
    end

    def only(key, pair) = pair.transform_values { |round| round[key] }
    def p99(pairs, state) = Statistics.quantile(pairs.flat_map { |pair| pair[state][:latencies] }, 0.99)
  end
end
