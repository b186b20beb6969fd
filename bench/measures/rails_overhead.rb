# frozen_string_literal: true

require_relative "../support/shoppers"

module Measures
  # CPU time, time per request (the inverse of throughput) and p99 of the Rails example, with a profiler over without.
  class RailsOverhead < Measure
    WARM_UP_VISITS = 25
    ROUND_VISITS = 2

    def run
      with_children("shop") do |children|
        @shoppers = at_once(children) { |child| Shoppers.new(child.call(:serve)) }
        at_once(children) { |child| warm_up(child) }
        record(rounds(children, seconds: 60) { |child| pair(child) })
        children.select! { |child| child.contender == "ours" }
        record_allocations(children)
      end
    end

    private

    # A session samples its first allocations densely. Under a worker's overhead target, that is over within a second.
    def record_allocations(children)
      as_worker = { allocations: true, overhead_target_percentage: 2.0, lead_in: 1, visits: 3 * ROUND_VISITS }
      { "Rails CPU, with allocations" => [35, as_worker],
        "Rails CPU, with allocations, as a session begins" => [5,
                                                               { allocations: true }] }.each do |name, (seconds, how)|
        add_ratios(name, rounds(children, seconds:) { |child| only(:cpu, pair(child, **how)) })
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
