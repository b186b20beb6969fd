# frozen_string_literal: true

require_relative "../programs/leaves"

module Checks
  # The share of CPU time on the method and the line where Leaves' programs are known to spend it.
  class RightLine < Check
    PROGRAMS = Leaves::ANSWERS.keys.freeze
    PEERS = %w[stackprof vernier].freeze
    LEAST_PERCENT = 90
    MOST_POINTS_BEHIND = 3

    def run(programs)
      require_relative "../support/oracle"
      peers = PEERS.select { |name| peer?(name) }
      puts "CPU on the right method / line: #{LEAST_PERCENT}% or more, and within #{MOST_POINTS_BEHIND} of the oracle"
      puts row("program", ["Profiler", "Oracle", *Contenders::TITLES.values_at(*peers)])
      intervals = Array(settings.options.fetch(:interval_ms, [INTERVAL_MS, 1]))
      programs.product(intervals) { |program, interval_ms| score(program, interval_ms, peers) }
    end

    private

    def cell(percentages) = percentages.map { |percent| format("%5.1f", percent) }.join(" / ")
    def row(title, cells) = title.ljust(20) + cells.map { |text| text.rjust(15) }.join

    def score(program, interval_ms, peers)
      Leaves.run(program, 0.05) # lets YJIT compile it
      times = [*ours_and_oracle(program, interval_ms), *peers.map { |peer| of_peer(peer, program, interval_ms) }]
      scores = times.map { |time| percentages(time, Leaves::ANSWERS[program]) }
      met = scores[0].zip(scores[1]).all? { |ours, oracle| ours >= [LEAST_PERCENT, oracle - MOST_POINTS_BEHIND].max }
      verdict(row("#{program}, #{format("%g", interval_ms)} ms", scores.map { |both| cell(both) }), met)
      print_gaps(*times.first(2))
    end

    def ours_and_oracle(program, interval_ms)
      with_profiler("ours") do |profiler|
        profiler.start(**options, interval_ms:)
        oracle = Oracle.new { Leaves.run(program, seconds) }
        profiler.stop
        [SelfTime.of(profiler), oracle.self_time]
      end
    end

    def of_peer(peer, program, interval_ms) = self_time(peer, interval_ms:) { Leaves.run(program, seconds) }

    def percentages(time, answer)
      right = ->(leaf) { [leaf.name, leaf.ruby_name].include?(answer.name) }
      [time.percent(&right), time.percent { |leaf| right.call(leaf) && answer.lines.cover?(leaf.line) }]
    end
  end
end
