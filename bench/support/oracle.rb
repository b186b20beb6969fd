# frozen_string_literal: true

require_relative "extension"
require_relative "self_time"

Extension.load("handler_walk")

# Where this thread really was at each kernel tick while a block ran, from walks inside a signal handler.
class Oracle
  Walk = Struct.new(:began_ns, :ended_ns, :leaf) do
    def distance_ns(time_ns) = (time_ns - time_ns.clamp(began_ns, ended_ns)).abs
  end

  def initialize
    HandlerWalk.start
    yield
    @walks = HandlerWalk.stop.filter_map do |began_ns, ended_ns, frames|
      Walk.new(began_ns, ended_ns, Leaf.of(frames)) if frames.any?
    end
  end

  def self_time = SelfTime.new(@walks.map(&:leaf).tally)

  # The distance that chance alone puts between two profiles: that between alternate walks.
  def noise
    halves = @walks.map(&:leaf).partition.with_index { |_, index| index.even? }
    halves.map { |leaves| SelfTime.new(leaves.tally) }.reduce(:distance)
  end

  # The walk that ran within `window_ns` of that moment, if any.
  def walk_at(time_ns, window_ns)
    walk = @walks.bsearch { |each| each.ended_ns >= time_ns - window_ns }
    walk if walk && walk.distance_ns(time_ns) <= window_ns
  end
end
