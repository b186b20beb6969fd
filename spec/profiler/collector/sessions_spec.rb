# frozen_string_literal: true

RSpec.describe "many sessions", :collector do
  include Workload

  it "nests, each with its own options" do
    inner = most_cpu = parsed = nil
    outer = Profiler.profile do
      parsed = clocked { job.parse(0.1) }[:cpu]
      inner, most_cpu = profile_and_most_cpu(interval_ms: 1, time_mode: :cpu) { job.render(0.1) }
      parsed += clocked { job.parse(0.1) }[:cpu]
    end
    expect([samples_in(inner, :parse), inner.totals.keys]).to eq([[], %i[samples cpu rss_growth]])
    expect(seconds_in(inner, :render, :cpu)).to be_between(0.09, most_cpu)
    expect(seconds_in(outer, :parse, :cpu)).to be_within(0.05).of(parsed)
    expect(seconds_in(outer, :render, :cpu)).to be_between(0.06, most_cpu + 0.04)
  end

  it "gives an inner session only the part of a wait that falls inside it" do
    with_parked_thread do
      inner = nil
      outer = Profiler.profile { job.query(0.3) && (inner = Profiler.profile { job.fetch(0.1) }) }
      [inner, outer].each do |profile|
        expect(seconds_in(profile, :pop, :wall)).to be_within(10).percent_of(profile.duration_ns / 1e9)
      end
    end
  end

  describe "a wait that ended just before" do
    def stacks_of(method, &) = Array.new(30, &).flat_map { |profile| samples_in(profile, method) }

    it "is not in an inner session" do
      Profiler.profile do
        expect(stacks_of(:query) { job.query(0.012) && Profiler.profile { job.fetch(0.01) } }).to be_empty
      end
    end

    it "is not in an inner session when it was another thread's" do
      Profiler.profile do
        stacks = stacks_of(:query) do
          queried = Queue.new
          other = Thread.new { job.query(0.012) && queried.push(true) && job.fetch(0.01) }
          queried.pop && Profiler.profile { other.join }
        end
        expect(stacks).to be_empty
      end
    end
  end

  describe "a session that starts just after a tick of a much slower one" do
    def after_slow_tick
      Profiler.profile(interval_ms: 1000, signals: false) do
        job.parse(0.002) until Profiler.stats[:samples].positive?
        yield if block_given?
      end
    end

    def expect_waits_on_their_stacks
      with_parked_thread do
        profile = Profiler.profile { job.fetch(0.1) }
        expect([seconds_in(profile, :pop, :wall), seconds_in(profile, :fetch, :wall)]).to all be > 0.05
      end
    end

    it("sees waits inside it") { after_slow_tick { expect_waits_on_their_stacks } }
    it("sees waits after it") { after_slow_tick && expect_waits_on_their_stacks }
  end

  it "lets each thread profile itself" do
    results = Array.new(6) do |index|
      part = index.even? ? :parse : :render
      Thread.new { [Thread.current, part, *profile_and_most_cpu(threads: :current) { job.public_send(part, 0.08) }] }
    end.map(&:value)
    results.each do |thread, part, profile, most_cpu|
      expect(profile.threads.map(&:id)).to eq([thread.object_id])
      expect(seconds_in(profile, part, :cpu)).to be_between(0.055, most_cpu)
    end
    expect(Profiler).not_to be_running
  end

  it "does not hand the other sessions a sample of every thread when one ends" do
    skip "this build has no clock for a thread that has not run since the start" if
      RUBY_VERSION < "3.2" && ENV["PROFILER_PORTABLE"] == "1"

    with_parked_thread do
      inner = nil
      outer = Profiler.profile(timeline: true) { 50.times { inner = Profiler.profile { sleep 0.001 } } }
      expect([inner, outer].map { samples_in(_1, :pop, "state" => "blocked").size }).to match [be_positive, be < 5]
    end
  end

  it "covers just the threads in a list" do
    with_parked_thread do |parked|
      expect(Profiler.profile(threads: [parked]) { job.parse(0.05) }.threads.map(&:name)).to eq(["parked"])
    end
  end

  it "widens the interval to keep a budget, with the totals still right" do
    stats = parsed = nil
    profile = Profiler.profile(interval_ms: 0.2, overhead_target_percentage: 0.5) do
      parsed = clocked { job.parse(0.8) }[:cpu]
      stats = Profiler.stats
    end
    expect(stats).to include(effective_interval_ms: be > 1, skipped_samples: be_positive)
    expect(profile.period_ns).to be_between(250_000, 1_000_000_000)
    expect(seconds_in(profile, :parse, :cpu)).to be_within(0.06).of(parsed)
  end
end
