# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "The VM's moving parts" do
  include Hazard

  let(:workload) { <<~RUBY }
    def make(number) = Class.new { class_eval("def made_\#{number} = burn(0.001) || Array.new(50, &:to_s)") }
    def workload(number)
      Profiler.with_labels(number:) do
        Profiler.with_trace(root_span_id: number + 1, span_id: 1) do |trace|
          make(number).new.send("made_\#{number}")
          Thread.new { sleep 0.0001 }.join
          trace.endpoint = "GET /\#{number}"
        end
      end
    end
    def mismatches(profile)
      samples_in(profile, "made_").map { _1.frames.map(&:name).join[/made_(\\d+)/, 1] != _1.labels["number"] }.uniq
    end
  RUBY

  it "holds its frames and labels under GC.stress" do
    expect(result_of(<<~RUBY)).to all be false
      #{workload}
      TRIGGERS.flat_map do |options|
        profile = Profiler.profile(**options) do
          GC.stress = #{count(1, true)} # 1 is minor collections only
          #{count(5, 3)}.times { workload(_1) }
          GC.stress = #{count(false, 1)}
        end
        GC.stress = false
        mismatches(profile)
      end
    RUBY
  end

  # Removing a hook makes Ruby walk the heap, which first finishes the collection.
  it "holds its frames when stopping ends a collection" do
    expect(result_of(<<~RUBY, flags: RubyVM.const_defined?(:YJIT) ? %w[--yjit] : [])).to all be >= 100
      Array.new(5) do
        Profiler.start(**SIGNAL_FREE)
        Array.new(100) { |index| Thread.new { eval("[] << sleep(0.001)", binding, "made\#{index}.rb") }.join }
        GC.start(immediate_mark: false)
        Profiler.stop.samples.flat_map(&:frames).map(&:file).grep(/made/).uniq.size
      end
    RUBY
  end

  # Some of each round's code gets the addresses of an earlier round's.
  it "never takes new code for old code that has been collected" do
    expect(result_of(<<~RUBY)).to eq((1..15).map { [_1] })
      def run_at(line)
        objects = Array.new(300) { Class.new { class_eval("def made = sleep(0.0002)", "made.rb", line) }.new }
        4.times { GC.start(full_mark: false) }
        objects.each(&:made).clear
      end
      Profiler.start(interval_ms: 0.1)
      profiles = (1..15).map do |line|
        Thread.new { run_at(line) }.join
        Profiler.flush.tap { GC.start }
      end
      profiles.map { |profile| profile.samples.flat_map(&:frames).select { _1.file == "made.rb" }.map(&:line).uniq }
    RUBY
  end

  it "holds its frames and labels under compaction" do
    expect(result_of(<<~RUBY)).to eq [[false]] * 2
      #{workload}
      GC.auto_compact = true
      NATIVE_TRIGGERS.map do |options|
        Profiler.start(**options)
        sleeper = Thread.new { sleep }
        #{count(3, 100)}.times do |round|
          15.times { workload((round * 15) + _1) }
          round.zero? ? verify_compaction : GC.compact
        end
        GC.compact
        mismatches(Profiler.stop).tap { sleeper.kill }
      end
    RUBY
  end

  # RubyGems' `require` is an alias in a module, which takes a look-up to name.
  it "leaves a heap that can be compacted after each flush and stop" do
    expect(result_of(<<~RUBY, gems: true)).to all be true
      module Greeting; def hello = burn(0.03); alias hi hello; end
      greeter = Class.new { include Greeting }.new
      { "optparse" => {}, "erb" => NATIVE, "ipaddr" => { exact: false } }.map do |library, options|
        Profiler.start(**options)
        require library
        greeter.hi until samples_in(Profiler.flush, "Greeting#h").any?
        verify_compaction
        greeter.hi
        Profiler.stop.tap { verify_compaction }.samples.any?
      end
    RUBY
  end

  it "gives its job the argument of the GC's own, which Ruby's queue can mix up", if: RUBY_VERSION < "3.3" do
    preload = [ENV.fetch("LD_PRELOAD", nil), Hazard.extension("job_arguments")].compact.join(" ")
    requests = survive(<<~RUBY, env: { "LD_PRELOAD" => preload }).output.lines.map(&:split).uniq
      Profiler.profile(exact: false, signals: false) do
        1000.times { ObjectSpace.define_finalizer(Object.new, proc {}) }
        GC.start
        burn(0.01) until Profiler.stats[:samples] > 0
      end && nil
    RUBY
    ours, rubys = requests.partition { |who, _| who == "ours" }.map { |some| some.map(&:last) - ["(nil)"] }
    expect(ours).to eq(rubys).and be_one
  end

  it "uses the public API alone on a Ruby that is newer than any that it knows" do
    preload = [ENV.fetch("LD_PRELOAD", nil), Hazard.extension("newer_ruby")].compact.join(" ")
    expect(result_of(<<~RUBY, env: { "LD_PRELOAD" => preload })).to match [[false] * 3, true, /newer than any/]
      require "profiler/cli/features"
      require #{Hazard.extension("newer_ruby").inspect}
      finding = Profiler::CLI::Features.new.to_h["exact samples"].last
      Profiler.start
      [Profiler.stats.values_at(:exact_samples, :fibers, :ractors), sampling?, finding]
    RUBY
  end

  it "hooks switches of fibers only while something needs that", if: RUBY_VERSION < "4" do
    flags = ["-r", File.expand_path("../support/small_scheduler", __dir__)]
    expect(result_of(<<~RUBY, flags:)).to eq [0, 0, 1, 1, 0]
      def hooks = TracePoint.stat.values.sum(&:first)
      def hooks_after = Profiler.profile { yield; break hooks }
      Profiler.profile { nil }
      idle = hooks
      [hooks_after { [1].each.next }, hooks_after { Profiler.with_labels(a: 1) { [1].each.next } },
       hooks_after { Profiler.with_labels(a: 1) { Fiber.new { Profiler.with_labels(b: 2) { nil } }.resume } },
       hooks_after { SmallScheduler.run { nil } }, hooks].map { _1 - idle }
    RUBY
  end

  it "lets go of classes made by eval at the next flush" do
    made = count(200, 5000)
    seen, left = result_of(<<~RUBY)
      class Base; end
      Profiler.start(**SIGNALS)
      Thread.new do
        #{made}.times { eval("Class.new(Base) { def made = burn(0.0005) || sleep(0.0002) }").new.made }
      end.join
      seen = samples_in(Profiler.flush, "made").size
      3.times { GC.start }
      [seen, Base.subclasses.size]
    RUBY
    note(made:, left:)
    expect([seen, left]).to match [be_positive, be < 10]
  end

  it "lets recursion end in SystemStackError" do
    rounds = count(1, 30)
    expect(result_of(<<~RUBY)).to all eq [9 * rounds, true]
      def plain = plain
      def through_c = [1].each { through_c }
      def labelled = Profiler.with_labels(a: 1) { labelled }
      def overflows?(name) = begin; send(name); rescue SystemStackError; true; end
      NATIVE_TRIGGERS.map do |options|
        Profiler.start(**options, overhead_target_percentage: 50)
        overflows = (%i[plain through_c labelled] * #{rounds}).sum do |name|
          [overflows?(name), Thread.new { overflows?(name) }.value, Fiber.new { overflows?(name) }.resume].count(true)
        end
        [overflows, sampling?].tap { Profiler.stop }
      end
    RUBY
  end

  it "samples a thread whose machine stack is nearly used up" do
    expect(result_of(<<~RUBY, flags: ["-r", Hazard.extension("careless")])).to be true
      { NATIVE => 24_000, SIGNALS => #{ENV["PROFILER_PORTABLE"] ? 24_000 : 512}, SIGNAL_FREE => 512 }.all? do |options, bytes_left|
        Profiler.start(**options)
        Thread.new { Careless.burn_at_stack_end(bytes_left) }.join
        sampling?.tap { Profiler.stop }
      end
    RUBY
  end

  it "does not overflow the machine stack at a safepoint near its end" do
    expect(result_of(<<~RUBY, flags: ["-r", Hazard.extension("careless")])).to be true
      Profiler.start(interval_ms: 0.1, signals: false)
      8000.step(2000, -#{count(200, 8)}) { |left| Thread.new { Careless.check_at_stack_end(left) }.join }
      sampling?
    RUBY
  end

  it "keeps errno across a safepoint" do
    expect(result_of(<<~RUBY, flags: ["-r", Hazard.extension("careless")])).to all be true
      TRIGGERS.map do |options|
        Profiler.start(**options)
        Array.new(10) { eval("-> { Careless.keeps_errno?(50) }").call }.all?.tap { Profiler.stop }
      end
    RUBY
  end

  { "YJIT" => %w[--yjit --yjit-call-threshold=1], "ZJIT" => %w[--zjit] }.each do |jit, flags|
    it "samples code compiled by #{jit}" do
      skip "this Ruby has no #{jit}" unless RubyVM.const_defined?(jit)

      expect(result_of(<<~RUBY, flags:)).to eq [true, *[[[6765], true]] * 2]
        def fibonacci(number) = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2)
        def escaping(number) = [number].map { |each| binding && proc { fibonacci(each) } }.first.call
        [RubyVM::#{jit}.enabled?] + NATIVE_TRIGGERS.map do |options|
          Profiler.start(**options)
          deadline = cpu + #{count(0.15, 3)}
          answers = []
          beside_busy_threads do
            answers |= Array.new(20) { escaping(20) } while cpu < deadline
          end
          [answers, samples_in(Profiler.stop, "fibonacci").any?]
        end
      RUBY
    end
  end
end
