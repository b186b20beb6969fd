# frozen_string_literal: true

require_relative "../programs/truth"

module Measures
  # The worst score over Truth's programs.
  class Accuracy < Measure
    SECONDS = 5
    FIGURES = {
      cpu: ["Worst CPU error",
            "points"], wall: ["Worst wall error", "points"], lost: ["Worst time lost or invented", "%"]
    }.freeze

    def run(among:, suffix: "", **options)
      with_children("accuracy", among:) do |children|
        in_turn(children) do |child|
          arguments = { seconds: SECONDS * settings.scale, options: options_for(child, **options) }
          record(child.contender, suffix, Truth::PROGRAMS.to_h { [_1, child.call(:score, program: _1, **arguments)] })
        end
      end
    end

    private

    def record(contender, suffix, scores)
      FIGURES.each do |key, (name, unit)|
        programs = scores.transform_values { |score| score[key] }
        results.add(name + suffix, contender, value: programs.values.max, unit:, programs:)
      end
    end
  end
end
