# frozen_string_literal: true

require_relative "../programs/contention"

module Checks
  # Where `delay` goes, and its total beside the waiters' own clocks.
  class Blame < Check
    PROGRAMS = %i[gvl mutex monitor busy_mutex connection_pool active_record fiber_lock].freeze
    GEMS = { connection_pool: %w[connection_pool], active_record: %w[activerecord sqlite3],
             fiber_lock: %w[async] }.freeze
    ON_HOLDER = 90
    TOTAL = (90..110)

    def run(programs)
      puts "Delay in percent: on the holder's method (#{ON_HOLDER} or more), and found (#{TOTAL.min} to #{TOTAL.max})"
      programs.each do |program|
        missing = GEMS.fetch(program, []).reject { |name| Gem::Specification.find_all_by_name(name).any? }
        next puts "#{"-".rjust(18)}  #{program} needs #{missing.join(" and ")}" if missing.any?

        on_holder, found = with_profiler("ours") { measure(program) }
        verdict("#{figures(on_holder, found)}  #{program}", on_holder >= ON_HOLDER && TOTAL.cover?(found))
      end
    end

    private

    def measure(program)
      Contention.prepare(program)
      waited = nil
      samples = Profiler.profile(**options) { waited = Contention.public_send(program, seconds) }.samples
      on_holder = samples.select { |sample| sample.frames.any? { _1.name == "Contention.slow" } }
      held, total = [on_holder, samples].map { |some| some.sum { _1.values[:delay] } }
      [100.0 * held / total, total / 1e7 / waited]
    end
  end
end
