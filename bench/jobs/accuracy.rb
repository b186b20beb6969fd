# frozen_string_literal: true

require_relative "../support/score"

module Jobs
  # Scores one of Truth's programs, as bench/accuracy does.
  class Accuracy
    def initialize(profiler)
      @profiler = profiler
    end

    def score(program:, seconds:, options:)
      score = Score.new(@profiler, program, seconds, **options)
      { cpu: score.error(:cpu), wall: score.error(:wall), lost: Score::KINDS.map { (score.found(_1) - 100).abs }.max }
    end
  end
end
