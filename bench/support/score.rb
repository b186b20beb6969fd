# frozen_string_literal: true

require_relative "../programs/truth"

# Compares a profile of one of Truth's programs with what the program measured itself.
class Score
  HEADING = "program        CPU error  wall error  CPU found  wall found"
  KINDS = %i[cpu wall].freeze

  # Runs the program under one of Contenders: once, or once for each kind of time if that profiler needs it.
  def initialize(profiler, program, seconds, **options)
    @truth = {}
    @measured = KINDS.to_h { |kind| [kind, Hash.new(0.0)] }
    profiler.modes.each do |mode|
      ledger = Truth::Ledger.new
      profiler.start(mode:, **options)
      Truth.public_send(program, ledger, seconds)
      profiler.stop
      kinds = mode == :both ? KINDS : [mode]
      kinds.each { |kind| @truth[kind] = ledger.public_send(kind) }
      profiler.each_sample { |names, cpu, wall| add(names, { cpu:, wall: }.slice(*kinds)) }
    end
  end

  def error(kind) = Truth.error(@truth[kind], @measured[kind])
  def found(kind) = 100 * @measured[kind].values.sum / @truth[kind].values.sum
  def within?(points) = KINDS.all? { |kind| error(kind) <= points && found(kind).between?(90, 110) }

  def row(name)
    figures = KINDS.map { |kind| format("%11.1f", error(kind)) } + KINDS.map { |kind| format("%10.0f%%", found(kind)) }
    name.to_s.ljust(13) + figures.join
  end

  def parts
    @truth[:cpu].keys.map do |part|
      times = KINDS.map { |kind| "#{kind} #{@measured[kind][part].round(3)} of #{@truth[kind][part].round(3)} s" }
      "  #{part}: #{times.join(", ")}"
    end
  end

  private

  def add(names, times_ns)
    part = names.filter_map { |name| name[/part_\w+/] }.first or return
    times_ns.each { |kind, time_ns| @measured[kind][part] += time_ns / 1e9 }
  end
end
