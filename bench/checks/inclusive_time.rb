# frozen_string_literal: true

require_relative "../support/crowd"
require_relative "../support/score"

module Checks
  # The time of methods with all that they call, beside what Truth's programs measured themselves.
  class InclusiveTime < Check
    PROGRAMS = Truth::PROGRAMS

    def run(programs)
      puts "Inclusive time#{" on a crowded core" if settings.crowded}: at most #{most_error} points, 90 to 110% found"
      puts Score::HEADING
      settings.crowded ? Crowd.around { programs.each { score(_1) } } : programs.each { score(_1) }
    end

    private

    def most_error
      return 3 if settings.crowded
      return 10 if options[:signals] == false

      seconds >= 30 ? 4 : 7
    end

    def score(program)
      row, met, parts = with_profiler(settings.profiler) do |profiler|
        score = Score.new(profiler, program, seconds, **options)
        [score.row(program), score.within?(most_error), score.parts]
      end
      verdict(row, met)
      puts parts if settings.verbose
    end
  end
end
