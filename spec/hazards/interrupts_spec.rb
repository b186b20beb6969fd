# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Thread#raise, Thread#kill and Timeout" do
  include Hazard

  it "delivers every raise, wherever in the profiler it lands, and leaves no session running" do
    raises = count(300, 5000)
    expect(result_of(<<~RUBY)).to eq [raises, false]
      # A thread switch after every method of the profiler's, so that a raise can land anywhere.
      switches = TracePoint.new(:return, :c_return) { Thread.pass if rand < 0.02 }
      Profiler.profile { sleep 0.02 }
      caught = 0
      victim = Thread.handle_interrupt(RuntimeError => :never) do
        Thread.new do
          until caught == #{raises}
            begin
              Thread.handle_interrupt(RuntimeError => :immediate) { loop { Profiler.profile(**TRIGGERS.sample) {} } }
            rescue RuntimeError
              caught += 1
            end
          end
        end
      end
      switches.enable(target_thread: victim)
      #{raises}.times do |sent|
        rand(6).times { Thread.pass }
        victim.raise("stop")
        Thread.pass until caught > sent
      end
      victim.join
      [caught, Profiler.running?]
    RUBY
  end

  it "writes the profile wherever in `stop` a Ctrl-C lands, and then lets it through" do
    expect(result_of(<<~RUBY)).to eq [[:interrupted, 1, false]]
      def attempt(nth)
        steps = 0
        signal = TracePoint.new(:c_return) { Process.kill(:INT, $$) if (steps += 1) == nth }
        Profiler.profile(out: "\#{nth}.pb.gz") { Profiler.with_trace(endpoint: "a") { nil }; signal.enable(target_thread: Thread.main) }
        signal.disable
        steps
      rescue Interrupt
        signal.disable
        [:interrupted, Profiler::Profile.load("\#{nth}.pb.gz").totals[:requests], Profiler.running?]
      end
      attempt(-1)
      (2...Array.new(5) { attempt(-1) }.min / 2).map { attempt(_1) }.uniq
    RUBY
  end

  it "does not repeat an interrupted write to a stream, and says so" do
    outcome = survive(<<~RUBY)
      writes = 0
      out = Object.new
      out.define_singleton_method(:write) { |_| (writes += 1) && Process.kill(:INT, $$) && sleep }
      begin; Profiler.profile(out:) { nil }; rescue Interrupt; writes; end
    RUBY
    expect([outcome.result, outcome.log]).to match [1, include("was cut short")]
  end

  it "does not swallow a raise that comes while it logs" do
    expect(result_of(<<~RUBY)).to eq "stop"
      logger = Object.new
      def logger.info(_) = nil
      def logger.warn(_) = Thread.current.then { |victim| Thread.new { victim.raise("stop") }.join }
      Profiler.logger = logger
      trap("PROF") {}
      (Profiler.profile {} && "lost") rescue $!.message
    RUBY
  end

  it "does not swallow a raise that comes while it prepares for exec" do
    expect(result_of(<<~RUBY)).to eq "stop"
      Profiler::Worker.new(exporter: ->(_) { Thread.main.raise("stop") unless $over }).start
      (exec("./missing") rescue $!.message).tap { $over = true }
    RUBY
  end

  it "interrupts a sampled thread before it does any more work" do
    expect(result_of(<<~RUBY)).to all eq [0]
      Thread.report_on_exception = false
      TRIGGERS.map do |options|
        Profiler.start(**options)
        Array.new(#{count(100, 5000)}) do |turn|
          steps = 0
          victim = Thread.new { loop { burn(0.0002) || (turn % 3 == 0 ? sleep(0.0001) : Thread.pass) && nil; steps += 1 } }
          rand(4).times { Thread.pass }
          turn.even? ? victim.kill : victim.raise("stop")
          sent = steps # Not read earlier: this thread can be preempted before it sends.
          victim.join rescue nil
          steps - sent
        end.uniq.tap { Profiler.stop }
      end
    RUBY
  end

  it "times out a block that is being profiled" do
    rounds = count(2, 50)
    expect(result_of(<<~RUBY)).to eq [{ "execution expired" => 2 * rounds }, false]
      require "timeout"
      errors = ([-> { sleep }, -> { loop {} }] * #{rounds}).map do |work|
        Timeout.timeout(0.01) { Profiler.profile(**TRIGGERS.sample) { work.call } }
      rescue Timeout::Error => e
        e.message
      end
      [errors.tally, Profiler.running?]
    RUBY
  end

  it "keeps the program's own interrupt mask inside the block" do
    expect(result_of(<<~RUBY)).to eq %i[finished raised]
      events = []
      begin
        Thread.handle_interrupt(RuntimeError => :never) do
          Profiler.profile(**SIGNALS) { Thread.current.raise("stop") || burn(0.01) || (events << :finished) }
        end
      rescue RuntimeError
        events << :raised
      end
    RUBY
  end
end
