# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Sharing SIGPROF" do
  include Hazard

  it "ignores a signal that comes after stop" do
    expect(result_of(<<~RUBY)).to eq :alive
      Profiler.profile(**SIGNALS) { burn(0.01) }
      100.times { Process.kill("PROF", $$) }
      burn(0.02) || :alive
    RUBY
  end

  it "lives through trap and exec in a Ruby::Box, made before or after the start", :forks, if: RUBY_VERSION >= "4" do
    expect(result_of(<<~RUBY, env: { "RUBY_BOX" => "1" })).to eq [0] * 4
      early = Ruby::Box.new.tap { _1.eval("module Kernel; def own = 1; end; def Process.own = 1") }
      codes = ['trap("PROF", "SYSTEM_DEFAULT"); 5_000_000.times { nil }',
               'exec(#{RbConfig.ruby.dump}, "--disable-gems", "-e", "5_000_000.times { nil }")']
      codes.product([early, nil]).map do |code, box|
        ending_of { Profiler.start(**NATIVE) && (box || Ruby::Box.new).eval(code) && exit!(0) }
      end
    RUBY
  end

  it "lives through trap with any argument, goes on sampling and says why", :forks do
    outcome = survive(<<~RUBY)
      handlers = ["DEFAULT", "SYSTEM_DEFAULT", "SIG_DFL", "IGNORE", "", nil, "EXIT", proc { exit!(9) }]
      names = ["PROF", :SIGPROF, Signal.list["PROF"], Struct.new(:to_str).new("PROF")].cycle
      ways = [->(*all) { trap(*all) }, ->(*all) { Signal.trap(*all) }, ->(*all) { Kernel.trap(*all) }].cycle
      (handlers * #{count(1, 20)}).map do |handler|
        name, way = names.next, ways.next
        ending_of do
          Profiler.start(**SIGNALS)
          beside_busy_threads { burn(0.005) || way.call(name, handler) }
          exit!(sampling? ? 0 : 1)
        end
      end
    RUBY
    expect(outcome.result).to all eq 0
    expect(outcome.log.scan(/signal_free trigger.*its own trap/).size).to eq outcome.result.size
  end

  it "lives through a server that keeps resetting every handler while sessions come and go" do
    expect(result_of(<<~RUBY)).to be true
      Profiler.logger = nil
      Thread.new { loop { Profiler.profile(**SIGNALS) { burn(0.001) || Thread.pass } } }
      #{count(100, 3000)}.times do
        (Signal.list.keys - %w[EXIT KILL STOP SEGV BUS ILL FPE VTALRM]).each { |name| trap(name, "DEFAULT") }
        burn(0.001) || Thread.pass
      end
      Profiler.start(**SIGNALS) && sampling?
    RUBY
  end

  it "leaves the program's earlier handler alone" do
    outcome = survive(<<~RUBY)
      calls = 0
      trap("PROF") { calls += 1 }
      Profiler.start(**SIGNALS)
      sampled = sampling?
      Process.kill("PROF", $$)
      wait_until { calls > 0 }
      [sampled, calls]
    RUBY
    expect(outcome).to have_attributes(result: [true, 1], log: /SIGPROF belongs to someone else/)
  end

  it "notices when C code leaves the signal ignored" do
    outcome = survive(<<~RUBY, flags: ["-r", Hazard.extension("careless")])
      Profiler.start(**SIGNALS)
      Careless.ignore_sigprof
      sampling?
    RUBY
    expect(outcome).to have_attributes(result: true, log: /SIGPROF belongs to someone else/)
  end

  it "runs beside StackProf, whichever starts first" do
    expect(result_of(<<~RUBY, gems: true)).to all be true
      require "stackprof"
      %i[cpu wall].flat_map do |mode|
        Profiler.start(**SIGNALS)
        during = nil
        theirs = StackProf.run(mode:, interval: 1000) { burn(0.03) || (during = sampling?) }
        after = sampling?
        Profiler.stop
        StackProf.start(mode:, interval: 1000)
        Profiler.start(**SIGNALS)
        inside = sampling?
        Profiler.stop && StackProf.results
        burn(0.03) || StackProf.stop
        [during, after, inside, theirs[:samples] > 0, StackProf.results[:samples] > 0]
      end
    RUBY
  end

  it "runs beside Vernier", if: RUBY_VERSION >= "3.2.1" do
    outcome = survive(<<~RUBY, gems: true)
      Profiler.start(interval_ms: 5, **FEATURES)
      require "vernier"
      during = nil
      theirs = Vernier.profile { beside_busy_threads { burn(0.05) || (during = sampling?) } }
      [during, sampling?, theirs.main_thread[:samples].any?]
    RUBY
    expect(outcome).to have_attributes(result: [true] * 3, log: /Vernier is loaded/)
  end

  it "leaves SIGPROF to Vernier even when it was told to use signals", if: RUBY_VERSION >= "3.2.1" do
    expect(result_of(<<~RUBY, gems: true)).to eq [:signal_free, true]
      require "vernier"
      Profiler.start(**SIGNALS)
      trigger = Profiler.stats[:trigger]
      #{count(10, 300)}.times { Vernier.profile { burn(0.005) } && burn(0.005) }
      [trigger, sampling?]
    RUBY
  end
end
