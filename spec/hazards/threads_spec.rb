# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Threads" do
  include Hazard

  { "a session" => "Profiler.start(**SIGNALS)",
    "a worker" => "Profiler::Worker.new(exporter: proc {}, period: 0.05).start" }.each do |name, start|
    it "still detects a deadlock under #{name}" do
      outcome = attempt("#{start}; Thread.new { Queue.new.pop }.join")
      expect(outcome.log).to include "No live threads left. Deadlock?"
    end
  end

  it "marks its own threads for Puma, and lets the program join them all" do
    expect(result_of(<<~RUBY)).to eq [[true], true]
      Profiler::Worker.new(exporter: proc {}).start
      Profiler.start(**SIGNALS)
      ours = (Thread.list - [Thread.current]).each(&:join)
      [ours.map { _1.thread_variable_get(:fork_safe) }.uniq, sampling?]
    RUBY
  end

  it "adds no Ruby thread for a session" do
    expect(result_of("Profiler.start(**SIGNALS) && sampling? && Thread.list.size")).to eq 1
  end

  # Ruby's time slice is 100 ms. A loaded or paused machine makes turns longer, with or without a profiler, so the two
  # kinds of round alternate often enough for a slow stretch to reach both.
  it "leaves busy threads their equal turns of full length" do
    profiled, plain = result_of(<<~RUBY)
      def turns
        seen = []
        Array.new(2) do |number|
          Thread.new { (seen << [number, now] unless seen.last&.first == number) while seen.size < #{count(8, 20)} }
        end.each(&:join)
        seen.first(#{count(8, 20)}).each_cons(2).map { |(number, from), (_, to)| [number, to - from] }
      end
      Array.new(5) { [Profiler.start(**SIGNALS) && turns.tap { Profiler.stop }, turns] }.transpose.map { _1.flatten(1) }
    RUBY
    median = ->(turns) { turns.map(&:last).sort[turns.size / 2] }
    medians = profiled.group_by(&:first).values.map(&median)
    note medians
    expect(medians).to match [be_between(0.09, 1.4 * median[plain])] * 2
  end

  { "native threads" => {}, "M:N threads" => { "RUBY_MN_THREADS" => "1" } }.each do |kind, env|
    it "keeps nothing of short #{kind}, however they end", if: env.empty? || RUBY_VERSION >= "3.3" do
      # Ruby 3.3 keeps most dead M:N threads itself, and runs out of memory maps after about 40,000.
      ruby_leaks = env.any? && RUBY_VERSION < "3.4"
      without_heap, with_heap = result_of(<<~RUBY, env:)
        Thread.report_on_exception = false
        # Ruby's timer can wake an M:N thread that died right after a short sleep, which aborts the process.
        pause = ENV["RUBY_MN_THREADS"] ? proc { Thread.pass } : proc { sleep 0.0001 }
        endings = [proc {}, pause, proc { raise "x" }, proc { Thread.exit }, proc { sleep }]
        [false, MEMORY].map do |heap|
          NATIVE_TRIGGERS.map do |options|
            Profiler.start(**options, heap:)
            flusher = Thread.new { sleep 0.01 while Profiler.flush }
            #{count(200, ruby_leaks ? 500 : 5000)}.times do
              batch = (endings * 2).map { |ending| Thread.new(&ending) }
              Thread.pass
              batch.each { |thread| thread.kill.join rescue nil }
            end
            bytes = Profiler.flush && Profiler.stats[:memory_bytes]
            [sampling?, GC.start || ObjectSpace.each_object(Thread).count, bytes].tap { Profiler.stop && flusher.join }
          end
        end
      RUBY
      note(without_heap:, with_heap:)
      threads = ruby_leaks ? anything : be < 100
      # The live heap's tables grow with the garbage between two collections, which would hide what threads leave.
      expect(with_heap).to all match([true, threads, anything])
      expect(without_heap).to all match([true, threads, be < 1_000_000])
    end
  end

  it "goes on sampling an M:N thread whose sleep was over before it began", if: RUBY_VERSION >= "3.3" do
    expect(result_of(<<~RUBY, env: { "RUBY_MN_THREADS" => "1" })).to all be > 0.5
      def count_up(left) = (left -= 1 while left > 0)
      [1e-6, 1e-5, 1e-4].map do |nap|
        profile = Profiler.profile(interval_ms: 1) { Thread.new { 30.times { sleep(nap) && count_up(500_000) } }.join }
        seconds_of(samples_in(profile, "Integer#times"), :cpu) / seconds_of(profile.samples, :cpu)
      end
    RUBY
  end

  it "starts threads on reused native threads while an older thread has yet to run" do
    expect(result_of(<<~RUBY)).to be true
      wait_until(&Thread.new { sleep }.method(:stop?))
      #{count(10, 300)}.times do
        Profiler.profile(**SIGNALS) { Array.new(8) { Thread.new { Thread.pass } }.each(&:join) }
        GC.start
      end
      Profiler.start(**SIGNALS) && sampling?
    RUBY
  end

  it "does not keep threads that die by an exception until the next flush" do
    expect(result_of(<<~RUBY)).to be < 200
      Thread.report_on_exception = false
      Profiler.start(interval_ms: 1000)
      1000.times { Thread.new { raise "x" }.join rescue nil }
      GC.start || ObjectSpace.each_object(Thread).count
    RUBY
  end

  it "does not take a thread's work for another Ractor's garbage collection" do
    expect(result_of(<<~RUBY)).to be < 0.05
      profile = Profiler.profile(interval_ms: 1) do
        ractor = Ractor.new { GC.stat(:time).then { |before| GC.start while GC.stat(:time) < before + 100 } }
        value_of(ractor)
        burn(0.1)
      end
      profile.threads.find { _1.name == "main" }.gc_ns / 1e9
    RUBY
  end

  it "does not charge a thread for the collections of a Ractor that runs beside it" do
    expect(result_of(<<~RUBY)).to all match [be < 0.02, be_positive]
      [true, false].map do |signals|
        profile = Profiler.profile(interval_ms: 1, signals:) do
          last_ms = GC.stat(:time) + 100
          ractor = Ractor.new(last_ms) { |limit| 1000.times { "x" * 100 } while GC.stat(:time) < limit }
          burn(0.01) while GC.stat(:time) < last_ms
          value_of(ractor)
          burn(0.05)
        end
        collecting, running = samples_in(profile, "burn").partition { _1.labels["state"] == "gc" }
        [seconds_of(collecting, :cpu), seconds_of(running, :cpu)]
      end
    RUBY
  end

  it "shows the waits beside another Ractor, without a search of the heap" do
    expect(result_of(<<~RUBY)).to match [0, include(end_with("nap"))]
      def nap = sleep
      walks = 0
      ObjectSpace.singleton_class.prepend(Module.new { define_method(:each_object) { |*all| (walks += 1) && super(*all) } })
      Ractor.new { Ractor.receive }
      napper = Thread.new { nap }
      Thread.pass until napper.stop?
      profile = Profiler.profile { sleep 0.05 }
      [walks, profile.samples.flat_map(&:frames).map(&:name)]
    RUBY
  end

  it "runs beside Ractors and native threads" do
    expect(result_of(<<~RUBY, flags: ["-r", Hazard.extension("careless")])).to all eq [[:done], true]
      Profiler.logger = nil
      # The first round meets the Ractors with every hook on. After it, some Rubies refuse allocation hooks.
      [NATIVE, SIGNAL_FREE.except(:allocations, :heap)].map do |options|
        Profiler.start(**options)
        answers = Array.new(#{count(4, 100)}) do
          ractors = Array.new(2) do
            Ractor.new do
              Profiler.with_labels(in: "ractor") { Array.new(50_000, &:to_s) }
              :done
            end
          end
          Careless.burn_natively(5, false) && Profiler.flush
          ractors.map { value_of(_1) }.tap { GC.start }
        end
        [answers.flatten.uniq, sampling?].tap { Profiler.stop }
      end
    RUBY
  end
end
