# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "A walk of the heap" do
  include Hazard

  let(:helpers) { <<~RUBY }
    KEPT = Array.new(1000) { "x" * 1000 }
    def found?(profile = Profiler.retained_heap)
      profile.samples.sum { _1.frames.last.name == "KEPT" ? _1.values[:retained_objects] : 0 } == 1001
    end
  RUBY

  it "leaves the heap fit for compaction, with objects of every kind in it" do
    expect(result_of(<<~RUBY, flags: [*("--yjit" if RUBY_VERSION >= "3.3")])).to all(be(true))
      #{helpers}
      require "objspace"
      require "#{File.expand_path("fixtures/planted_holders", __dir__)}"
      %w[set yaml optparse net/http weakref tempfile].each { require _1 }
      PlantedHolders.plant(20)
      module Refined; refine(String) { def shout = upcase }; end
      ODD = [ObjectSpace::WeakMap.new.tap { _1[KEPT] = Object.new }, WeakRef.new(Object.new), 1..2, "a".match(/a/), binding,
             method(:p).to_proc.tap(&:binding), :a.to_proc, proc {} >> proc {}, [1].each.tap(&:next), Fiber.allocate,
             Thread.new {}.join, Class.allocate, Struct.new(:a).allocate, Tempfile.new, Object.new.extend(Comparable),
             Object.new.tap { |o| 500.times { o.instance_variable_set("@v\#{_1}", +"") } }, (raise rescue $!), 2**99,
             Ractor.make_shareable(nil.instance_eval { a = 1; proc { a } }), { a: 1 }.compare_by_identity, Process.times,
             RubyVM::InstructionSequence.compile("1"), (Data.define(:a).new(+"") if RUBY_VERSION >= "3.2")]
      options = RUBY_VERSION >= "3.2" ? { expand_heap: true } : { double_heap: true }
      Array.new(#{count(2, 6)}) do
        found?.tap do
          GC.verify_compaction_references(**options, toward: :empty)
          GC.start
          GC.verify_internal_consistency
          YAML.load(YAML.dump({ "a" => [1] }))
        end
      end
    RUBY
  end

  it "begins in any phase of a collection, with automatic compaction, and leaves the GC as it was" do
    expect(result_of(<<~RUBY)).to eq [[true], false, true]
      #{helpers}
      GC.auto_compact = true
      phases = [{ immediate_mark: false, immediate_sweep: false }, { immediate_sweep: false }, { full_mark: false }]
      results = (phases * #{count(2, 100)}).map do |phase|
        Array.new(20_000) { Class.new if _1 % 100 == 0; +"" }
        GC.start(**phase)
        found?
      end
      [results.uniq, GC.disable, found? && GC.enable]
    RUBY
  end

  it "runs beside threads that change the heap and walk it too, and beside a session" do
    expect(result_of(<<~RUBY)).to eq [[true], true]
      #{helpers}
      Profiler.start(**SIGNALS)
      changing = Thread.new { loop { Thread.new { Thread.current[:a] = Class.new.new; Fiber.new { Fiber.yield }.resume }.join } }
      walks = beside_busy_threads { Array.new(2) { Thread.new { Array.new(#{count(4, 200)}) { found? } } }.flat_map(&:value) }
      changing.kill.join
      [walks.uniq, sampling?]
    RUBY
  end

  it "runs in a finalizer, a trap handler, a fiber, a frozen thread and a forked child", :forks do
    expect(result_of(<<~RUBY)).to eq [true, true, true, true, 0]
      #{helpers}
      results = {}
      finalizer = proc { results[:finalizer] = found? unless results.key?(:finalizer) }
      frozen = Thread.new { Thread.current.freeze && found? }.value
      wait_until { 50.times { ObjectSpace.define_finalizer(Object.new, finalizer) } && !GC.start && results.any? }
      trap("USR1") { results[:trap] = found? }
      Process.kill("USR1", Process.pid)
      wait_until { results.key?(:trap) }
      [*results.values, Fiber.new { found? }.resume, frozen, ending_of { exit!(found? ? 0 : 1) }]
    RUBY
  end

  it "lets every Thread#raise through, and leaves the GC on and warnings as they were" do
    rounds = count(30, 2000)
    expect(result_of(<<~RUBY)).to eq [rounds, false, false, true]
      #{helpers}
      caught = Array.new(#{rounds}) do |round|
        walker = Thread.new { loop { Profiler.retained_heap } }
        walker.report_on_exception = false
        # The walker hands the GVL back at another of its steps in each round.
        steps = 0
        TracePoint.new(:c_return) { Thread.stop if (steps += 1) == 1 + (round * 7) }.enable(target_thread: walker) do
          Thread.pass until walker.stop?
          walker.raise(IOError)
        end
        walker.join rescue IOError === $!
      end
      [caught.count(true), GC.enable, $VERBOSE, found?]
    RUBY
  end

  it "refuses beside another Ractor, from either of them, and works again once that has ended" do
    refusal = /cannot be walked beside another Ractor/
    expect(result_of(<<~RUBY)).to match [refusal, refusal, true]
      #{helpers}
      other = Ractor.new { Ractor.receive && (Profiler.retained_heap rescue Profiler::Error === $! && $!.message) }
      ours = (Profiler.retained_heap rescue Profiler::Error === $! && $!.message)
      theirs = value_of(other.send(true))
      wait_until { Ractor.count == 1 }
      [ours, theirs, found?]
    RUBY
  end

  it "returns what it found when the system has no memory to give" do
    skip "AddressSanitizer needs the address space" if ENV["PROFILER_SANITIZE"]&.include?("address")

    expect(result_of(<<~RUBY)).to match [include("retained heap: partial, at the memory limit"), false, true]
      #{helpers}
      WIDE = Array.new(2_000_000) { [] }
      Profiler.retained_heap(max_pause: 0.01)
      hard = Process.getrlimit(:AS).last
      Process.setrlimit(:AS, (File.read("/proc/self/status")[/VmSize:\\s+(\\d+)/, 1].to_i + 12_000) * 1024, hard)
      comments = Profiler.retained_heap.comments
      Process.setrlimit(:AS, hard)
      [comments, GC.enable, found?]
    RUBY
  end
end
