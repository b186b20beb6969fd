# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Starting and stopping" do
  include Hazard

  it "goes through many cycles from several threads, and leaves nothing behind" do
    cycles = count(400, 10_000)
    expect(result_of(<<~RUBY)).to eq [cycles, false, 1, true]
      done = Array.new(4) do
        Thread.new do
          #{cycles / 4}.times.count do |turn|
            next Profiler.profile(**TRIGGERS.sample) { Thread.pass } if turn.even?

            begin
              Profiler.start(**TRIGGERS.sample)
            rescue Profiler::Error
              Profiler.flush
            end
            Thread.pass
            Profiler.stop || true
          end
        end
      end.sum(&:value)
      wait_until { Thread.list.one? }
      [done, Profiler.running?, Thread.list.size, Profiler.start(**SIGNALS) && sampling?]
    RUBY
  end

  it "starts and stops in a trap handler that interrupts other sessions" do
    cycles = count(150, 10_000)
    expect(result_of(<<~RUBY)).to eq [cycles, false]
      Profiler.profile(out: "warm.pb.gz") { sleep 0.02 }
      calls = profiles = 0
      # Allocation hooks make a cycle many times dearer, so only some cycles have them.
      def options = rand < 0.05 ? TRIGGERS.sample : TRIGGERS.sample.except(:allocations, :heap)
      trap("USR1") do
        Profiler.start(out: ("trap.pb.gz" if calls % 20 == 0), **options)
        profiles += 1 if Profiler.flush && Profiler.stop
        calls += 1
      end
      sender = Thread.new do
        #{cycles}.times do |sent|
          Process.kill("USR1", $$)
          Thread.pass until calls > sent
        end
      end
      Profiler.profile(**options) { Thread.pass } while sender.alive?
      [profiles, Profiler.running?]
    RUBY
  end

  it "refuses a second start and keeps the first" do
    expect(result_of(<<~RUBY)).to match [/running already/, true]
      Profiler.start(**SIGNALS)
      [(Profiler.start rescue $!.message), sampling?]
    RUBY
  end

  it "lets the program get on when a sample costs more than the interval" do
    shares = result_of(<<~RUBY, env: { "RUBY_THREAD_VM_STACK_SIZE" => "20000000" })
      def descend(depth, &) = depth.zero? ? yield : descend(depth - 1, &)
      def work(turns = 0) = cpu.then { |started| (turns += 1) while turns < 1_000_000; cpu - started }
      descend(30_000) do
        TRIGGERS.map do |options|
          # The best of three, since a neighbour on the same core slows either run.
          Array.new(3) do
            alone = work
            Profiler.start(**options, max_depth: 65_536)
            (work / alone).tap { Profiler.stop }
          end.min
        end
      end
    RUBY
    note shares
    # On a crowded machine the thread spends its rests waiting for a core.
    expect(shares).to all be < count(20, 6)
  end

  it "lives with a program that has its own Thread#name" do
    expect(result_of(<<~RUBY)).to contain_exactly("main", "poller", "thread at script.rb:2")
      Thread.attr_accessor :name
      Profiler.profile { [:poller, 7].each { |name| Thread.new { Thread.current.name = name }.join } }.threads.map(&:name)
    RUBY
  end

  it "lives with a program that patches, freezes and kills what it finds" do
    expect(result_of(<<~RUBY)).to be true
      Profiler.logger = nil
      odd = Class.new(Thread) { %i[name to_s inspect status alive? backtrace_locations hash].each { |name| define_method(name) { |*| raise name.to_s } } }
      odd.new { sleep }.freeze
      Profiler.start(**SIGNALS)
      odd.new { burn(0.005) }.join
      Thread.new { Thread.current.freeze && burn(0.005) }.join
      Thread.current[:__profiler_context__] = [1, 2, 3]
      (Thread.list - [Thread.current]).each(&:kill)
      sleep 0.01
      ThreadGroup::Default.freeze
      sampling?
    RUBY
  end
end
