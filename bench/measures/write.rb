# frozen_string_literal: true

module Measures
  # The time to stop and write a file, after RDoc sampled at 1 ms.
  class Write < Measure
    def run
      with_children("write", among: Contenders::NAMES - ["none"]) do |children|
        turns = Array.new(settings.rounds || (3 * settings.scale).ceil) do
          in_turn(children) { |child| child.call(:milliseconds, options: options_for(child, interval_ms: 1)) }
        end
        children.map(&:contender).each do |contender|
          add_median("Stop and write", contender, turns.map { |turn| turn[contender] }, unit: "ms")
        end
      end
    end
  end
end
