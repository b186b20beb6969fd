# frozen_string_literal: true

require_relative "../jobs/loads"
require_relative "../support/meter"
require_relative "../support/statistics"

module Checks
  # Whether samples change the speed of code that stays in one frame, as they do if they make YJIT leave it.
  class Slowdown < Check
    PROGRAMS = %i[long_loop allocate].freeze
    MOST_MEDIAN = 1.05
    # For the ratio of the totals, which shows a cost that few rounds pay.
    MOST_IN_ALL = 1.2
    # Many intervals, so that nearly all of a call comes after its first sample.
    CALL_SECONDS = 0.1

    def run(programs)
      puts "CPU time over that without the profiler: at most #{MOST_MEDIAN} in the median, #{MOST_IN_ALL} in all"
      puts "program     rounds   median   in all    worst"
      programs.each { |program| score(program, with_profiler("ours") { |profiler| rounds(profiler, program) }) }
    end

    private

    def rounds(profiler, program)
      job = Jobs::Loads.new(profiler)
      job.prepare(program: program.to_s, parked: 0)
      count = 1000
      count *= 2 while job.time(count:) < CALL_SECONDS
      [].tap { |pairs| Truth.repeat_for(seconds) { pairs << job.pair(count:, lead_in: 0.004, options:) } }
    end

    def score(program, pairs)
      ratios = pairs.map { |pair| pair[:on] / pair[:off] }
      median = Statistics.quantile(ratios, 0.5)
      in_all = pairs.sum { _1[:on] } / pairs.sum { _1[:off] }
      cells = [median, in_all, ratios.max].map { |ratio| format("%9.3f", ratio) }.join
      row = program.to_s.ljust(9) + pairs.size.to_s.rjust(9) + cells
      verdict(row, median <= MOST_MEDIAN && in_all <= MOST_IN_ALL)
    end
  end
end
