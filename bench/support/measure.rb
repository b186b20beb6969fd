# frozen_string_literal: true

require_relative "child"
require_relative "contenders"
require_relative "meter"
require_relative "statistics"

# A part of the benchmark. It directs children, and adds what they find to the results.
class Measure
  Settings = Struct.new(:contenders, :scale, :rounds, :options, keyword_init: true)

  INTERVAL_MS = 9
  # The tight targets are ours, so the others take fewer turns.
  ROUNDS_BETWEEN_TURNS = Hash.new(6).merge("ours" => 1, "none" => 2).freeze

  def initialize(settings, results)
    @settings = settings
    @results = results
  end

  private

  attr_reader :settings, :results

  def options_for(child, **options)
    { interval_ms: INTERVAL_MS, **(child.contender == "ours" ? settings.options : {}), **options }
  end

  def with_children(job, among: Contenders::NAMES)
    children = (settings.contenders & among).map { |contender| Child.new(contender, job) }
    survivors = children.dup
    in_turn(survivors, &:await_boot)
    yield survivors unless survivors.empty?
  ensure
    children&.each(&:close)
  end

  def with_ours(job, &work) = with_children(job, among: ["ours"]) { |children| in_turn(children, &work) }

  # The block's values by contender. A child that fails is noted, and taken out of `children`.
  def in_turn(children, &work) = children.shuffle.filter_map { |child| attempt(child, children, &work) }.to_h

  # The same, for work that is not timed.
  def at_once(children, &work)
    children.dup.map { |child| Thread.new { attempt(child, children, &work) } }.filter_map(&:value).to_h
  end

  # Lists of the block's values by contender, from rounds that go on for `seconds`.
  def rounds(children, seconds:)
    deadline = Meter.now + (seconds * settings.scale)
    values = Hash.new { |hash, contender| hash[contender] = [] }
    (0...settings.rounds).each do |round|
      in_turn(children) { |child| values[child.contender] << yield(child) if turn?(child, round) }
      break if children.empty? || (!settings.rounds && Meter.now > deadline)
    end
    values
  end

  def turn?(child, round) = (round % ROUNDS_BETWEEN_TURNS[child.contender]).zero?

  # Takes each contender's rounds, as `{off:, on:}`. Their median overlooks a cost that few rounds pay, which `totals`
  # shows, and a cost that outlasts `stop`, which `stopped` shows.
  def add_ratios(name, rounds)
    bare = Statistics.quantile(rounds["none"].map { _1[:off] }, 0.5) if rounds.key?("none")
    rounds.each do |contender, pairs|
      off, on = pairs.map { _1.values_at(:off, :on) }.transpose
      totals = ratio_of_totals(pairs)
      stopped = bare && { value: Statistics.quantile(off, 0.5) / bare }
      add_median(name, contender, pairs.map { _1[:on] / _1[:off] }, unit: "×", totals:, stopped:, off:, on:)
    end
  end

  def ratio_of_totals(pairs) = Statistics.bootstrap(pairs) { |some| some.sum { _1[:on] } / some.sum { _1[:off] } }

  def add_median(name, contender, values, **details)
    results.add(name, contender, **Statistics.median(values), **details)
  end

  def attempt(child, children)
    [child.contender, yield(child)]
  rescue Child::Failed => e
    results.notes << "#{Contenders::TITLES[child.contender]} failed in #{self}: #{e.message}."
    warn "#{results.notes.last} See #{Child::LOG}."
    children.delete(child)
    child.close
    nil
  end

  def to_s = self.class.name.split("::").last
end
