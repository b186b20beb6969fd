# frozen_string_literal: true

require "io/wait"
require_relative "../programs/truth"
require_relative "bench_gems"
require_relative "contenders"
require_relative "self_time"

# A part of bench/accuracy. `run(programs)` prints a table, with a verdict on each row that has a target.
class Check
  Settings = Struct.new(:seconds, :profiler, :peers, :options, :crowded, :verbose, keyword_init: true)

  INTERVAL_MS = 9
  # Beyond its own length, before a run counts as hung.
  PATIENCE_SECONDS = 60

  def initialize(settings)
    @settings = settings
    @passed = true
  end

  def passed? = @passed

  private

  attr_reader :settings

  def seconds = settings.seconds
  def need(gem) = BenchGems.installed?(gem) || abort("#{gem} does not install on Ruby #{RUBY_VERSION}.")
  def peer?(name) = settings.peers.include?(name) && BenchGems.installed?(name)
  def options = { interval_ms: INTERVAL_MS, **settings.options }
  def figures(*numbers) = numbers.map { |number| format("%9.1f", number) }.join

  def verdict(row, met)
    puts "#{row}#{"  MISSED" unless met}"
    @passed &&= met
  end

  # Gives the block's value from a process of its own, since profilers compete for SIGPROF and the oracle can crash.
  def with_profiler(name)
    answer = IO.pipe(binmode: true) do |reader, writer|
      pid = fork { writer.write(Marshal.dump(yield(Contenders.load(name)))) }
      writer.close
      Process.kill(:KILL, pid) unless reader.wait_readable((3 * seconds) + PATIENCE_SECONDS)
      reader.read.tap { Process.wait(pid) }
    end
    abort "The run of #{Contenders::TITLES[name]} failed: #{Process.last_status}" unless Process.last_status.success?
    Marshal.load(answer) # rubocop:disable Security/MarshalLoad
  end

  def self_time(name, **options)
    with_profiler(name) do |profiler|
      profiler.start(**options)
      yield
      profiler.stop
      SelfTime.of(profiler)
    end
  end

  def print_gaps(mine, theirs)
    mine.beside(theirs).first(12).each { |name, *shares| puts "#{figures(*shares)}  #{name}" } if settings.verbose
  end
end
