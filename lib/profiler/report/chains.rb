# frozen_string_literal: true

require_relative "origin"
require_relative "tally"

module Profiler
  module Report
    # Finds the methods that only pass their time on to each other, as Rack's middleware does, so that they can share
    # a row of the table by total.
    class Chains
      # How far a method's total may be from that of the chain's heaviest, in every metric.
      TOLERANCE = 0.02
      # Each layer of a framework does a little itself.
      LIBRARY_TOLERANCE = 0.1

      def initialize(selection, tally)
        @selection = selection
        @tally = tally
        @depths = {}
      end

      # The heaviest chains. Each is its rows, the innermost first.
      def heaviest(limit)
        rest = @tally.heaviest(@tally.rows.size)
        chains = [] # : Array[Array[Tally::Row]]
        while chains.size < limit && (head = rest.shift)
          linked, rest = rest.partition { |row| same_total?(head, row) && depth(row, head) && depth(head, row) }
          chains << [head, *linked].sort_by { |row| depth(row, head).to_i }
        end
        chains
      end

      private

      def same_total?(head, row)
        tolerance = [head, row].any? { Origin.of(_1.frame) == :app } ? TOLERANCE : LIBRARY_TOLERANCE
        head.total.each_with_index.all? { |value, at| (value - row.total[at]).abs <= tolerance * value.abs }
      end

      # How far from the leaf the row's method is on the other's largest sample, if it is there. Two methods can have
      # one total by chance, but then they are seldom on each other's stacks.
      def depth(row, other)
        depths = @depths[other.largest_sample] ||= begin
          keys = @selection.stack(other.largest_sample).map(&Tally::METHOD)
          keys.each_with_index.reverse_each.to_h
        end
        depths[Tally::METHOD.call(row.frame)]
      end
    end
  end
end
