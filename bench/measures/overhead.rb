# frozen_string_literal: true

module Measures
  # CPU time of a program with each profiler, over that without it.
  class Overhead < Measure
    ROUND_SECONDS = 0.04

    def run(name:, program: name, seconds: 25, parked: 0, lead_in: 0.004, **options)
      @name = name
      with_children("loads") do |children|
        in_turn(children) { |child| child.call(:prepare, program:, parked:) }
        count = program == "rdoc" ? 1 : in_turn(children.first(1)) { |child| calibrate(child) }.values.first
        pair = ->(child) { child.call(:pair, count:, lead_in:, options: options_for(child, **options)) }
        2.times { at_once(children, &pair) }
        add_ratios(name, rounds(children, seconds:, &pair))
      end
    end

    private

    def to_s = @name

    def calibrate(child)
      count = 16
      count *= 2 while child.call(:time, count:) < ROUND_SECONDS / 2
      (count * ROUND_SECONDS / Array.new(3) { child.call(:time, count:) }.min).ceil
    end
  end
end
