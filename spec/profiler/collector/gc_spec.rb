# frozen_string_literal: true

RSpec.describe "garbage collection in profiles", :collector do
  include Workload
  include UserProgram

  def churn(gc_ms)
    deadline = GC.stat(:time) + gc_ms
    10_000.times { "x" * 100 } while GC.stat(:time) < deadline
  end

  def gc_seconds(profile) = seconds_in(profile, nil, :cpu, "state" => "gc")

  [{}, { signals: false }].each do |options|
    it "is counted once, under the stack that set it off, with #{options}" do
      truth = gc_ms = nil
      profile, most_cpu = profile_and_most_cpu(threads: :current, **options) do
        before = GC.stat(:time)
        # A ticker that shares the thread's core can miss every short pause, but not these long ones.
        truth = clocked { job.descend(1) { 5.times { GC.start } && churn(300) } }
        gc_ms = GC.stat(:time) - before
      end
      expect(gc_seconds(profile) * 1000).to be_within(10).percent_of(gc_ms)
      expect(profile.totals[:cpu] / 1e9).to be_between(truth[:cpu] * 0.98, most_cpu)
      leaves = samples_in(profile, :descend, "state" => "gc").map { |sample| sample.frames.first(2).map(&:name) }
      expect(leaves).to all(match([/\A\((marking|sweeping)\)\z/, "(garbage collection)"])).and be_any
    end
  end

  it "is counted beside a parked thread when no tick lands in it", if: RUBY_VERSION >= "3.2" do
    with_parked_thread do
      gc_ms = nil
      profile = Profiler.profile(interval_ms: 1000, signals: false) do
        before = GC.stat(:time)
        GC.start while GC.stat(:time) < before + 30
        gc_ms = GC.stat(:time) - before
      end
      expect(gc_seconds(profile) * 1000).to be >= gc_ms * 0.9
    end
  end

  it "is not charged to a thread that does not allocate" do
    profile = Profiler.profile { [named_thread("quiet") { job.parse(0.3) }, Thread.new { churn(100) }].each(&:join) }
    expect(gc_seconds(profile)).to be > 0.05
    expect(seconds_in(profile, :parse, :cpu, "state" => "gc")).to eq(0)
  end

  it "stays with the code's own time when gc is off" do
    profile = Profiler.profile(gc: false) { churn(50) }
    expect(profile.samples.map { |sample| sample.labels["state"] } & %w[running gc]).to eq(["running"])
    expect(profile.threads.map(&:gc_ns)).to all(be_nil)
  end

  it "gives an event for each collection on a timeline" do
    GC.start
    profile = Profiler.profile(timeline: true) { [true, false].each { |full_mark| GC.start(full_mark:) } }
    events = profile.gc_events.select { |event| event.reason == "method" }
    expect(events.map(&:major?)).to eq([true, false])
    expect(events.map(&:duration_ns)).to all(be_between(1, profile.duration_ns))
  end

  it "survives GC.stress and compaction" do
    script = <<~RUBY
      require "profiler"
      GC.auto_compact = true
      Profiler.start(interval_ms: 1, timeline: true)
      eval("def made = Profiler.with_labels(key: 'value'.dup) { sleep 0.05 }")
      Thread.new { made }.join
      Object.remove_method(:made)
      GC.compact
      GC.stress = true
      20.times { Profiler.with_trace(endpoint: "GET".dup) { "x" * 100 } }
      GC.stress = RUBY_VERSION >= "3.3" # before that, naming waiting threads' methods allocates too much for it
      profile = Profiler.stop
      GC.stress = false
      p profile.samples.any? { |sample| sample.labels["key"] == "value" && sample.frames.any? { _1.name =~ /made/ } }
    RUBY
    expect(run_ruby(script)).to eq("true\n")
  end
end
