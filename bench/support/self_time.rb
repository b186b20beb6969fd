# frozen_string_literal: true

require_relative "leaf"

# How CPU time divides among leaves. Garbage collection is left out, since each profiler counts it in its own way.
class SelfTime
  # From what one of Contenders last recorded.
  def self.of(profiler)
    weights = Hash.new(0)
    profiler.each_cpu_stack { |frames, weight| weights[Leaf.of(frames)] += weight }
    new(weights)
  end

  def initialize(weights)
    @weights = weights.reject { |leaf, weight| leaf.gc? || weight.zero? }
    raise "no CPU time was sampled" if @weights.empty?
  end

  # Of the time, on the leaves that the block accepts.
  def percent = 100.0 * @weights.sum { |leaf, weight| yield(leaf) ? weight : 0 } / @weights.values.sum

  # Percentages by method.
  def by_method
    total = @weights.values.sum
    @weights.each_with_object(Hash.new(0.0)) { |(leaf, weight), shares| shares[leaf.name] += 100.0 * weight / total }
  end

  # The time that would have to move to another method to make the two equal, in points from 0 to 100.
  def distance(other) = beside(other).sum { |_, mine, theirs| (mine - theirs).abs } / 2

  # Each method with its two percentages, the widest gap first.
  def beside(other)
    mine = by_method
    theirs = other.by_method
    (mine.keys | theirs.keys).map { [_1, mine[_1], theirs[_1]] }.sort_by { |_, left, right| -(left - right).abs }
  end
end
