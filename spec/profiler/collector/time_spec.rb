# frozen_string_literal: true

RSpec.describe "CPU and wall time", :collector do
  include Workload

  # Ruby 3.1 does not time waits. Without /proc, it cannot tell them from time without a core either.
  preemption_is_waiting = RUBY_VERSION < "3.2" && ENV["PROFILER_PORTABLE"] == "1"

  # Before Ruby 3.3, the public API cannot read the stack of another thread.
  [{}, { clock: :getrusage }, { signals: false }, *([{ exact: false }] if RUBY_VERSION >= "3.3")].each do |options|
    context "with #{options}" do
      it "puts CPU on the code that ran, and waiting on the code that waited" do
        parsed = waited = rendered = nil
        profile = Profiler.profile(**options) do
          parsed = clocked { job.parse(0.1) }[:cpu]
          waited = clocked { job.query(0.3) }
          rendered = clocked { job.render(0.3) }[:cpu]
        end
        expect(seconds_in(profile, :parse, :cpu)).to be_within(0.04).of(parsed)
        expect(seconds_in(profile, :render, :cpu)).to be_within(0.04).of(rendered)
        expect(seconds_in(profile, :query, :cpu)).to be < 0.02
        off_cpu = preemption_is_waiting ? (profile.duration_ns / 1e9) - parsed - rendered : waited[:wall]
        expect(seconds_in(profile, :query, :wall, "state" => "blocked"))
          .to be_between(waited[:wall] - 0.08, off_cpu + 0.08)
      end

      it "gives each thread the totals of its own clocks" do
        truth = {}
        profile = Profiler.profile(**options) do
          { "light" => 0.15, "heavy" => 0.3 }.map do |name, seconds|
            named_thread(name) { truth[name] = clocked { job.mixed(seconds) } }
          end.each(&:join)
        end
        expect(truth.size).to eq(2)
        truth.each do |name, clocks|
          thread = profile.threads.find { |found| found.name == name }
          expect(thread.cpu_ns / 1e9).to be_within(2).percent_of(clocks[:cpu])
          # It may also have waited for the GVL just outside the block that clocks it.
          expect(thread.wall_ns / 1e9).to be_between(clocks[:wall], profile.duration_ns / 1e9)
        end
      end

      it "covers a thread that was blocked before the start and never wakes" do
        with_parked_thread do |parked|
          profile = Profiler.profile(**options) { job.query(0.2) }
          labels = { "thread name" => "parked", "thread id" => parked.object_id, "state" => "blocked" }
          expect(seconds_in(profile, :pop, :wall, labels)).to be_within(10).percent_of(profile.duration_ns / 1e9)
          expect(samples_in(profile, :pop).map { |sample| sample.frames[0].name }).to all(eq("Thread::Queue#pop"))
        end
      end
    end
  end

  it "keeps a waiting thread's time with exact: false, and gives it no wrong stack", if: RUBY_VERSION < "3.3" do
    with_parked_thread do
      parsed = nil
      profile = Profiler.profile(exact: false) { (parsed = clocked { job.parse(0.05) }) && job.query(0.1) }
      parked = profile.samples.select { _1.labels["thread name"] == "parked" }
      expect(parked.map { _1.frames.map(&:name) }.uniq).to eq([["(between samples)"]])
      expect(parked.sum { _1.values[:wall] }).to be_within(10).percent_of(profile.duration_ns)
      expect(seconds_in(profile, :parse, :cpu)).to be_within(0.02).of(parsed[:cpu])
    end
  end

  it "gives a method one name, file and first line, whether it ran or waited" do
    profile = Profiler.profile { Thread.new { job.mixed(0.1) }.join }
    frames = samples_in(profile, :mixed).to_h { |sample| [sample.labels["state"], sample.frames] }
    expect(frames.keys).to include("running", "blocked")
    named = frames.values.flatten.select { |frame| frame.name.end_with?("mixed") }
    expect(named.map { |frame| [frame.file, frame.first_line] }.uniq).to eq([job.method(:mixed).source_location[0, 2]])
    sleeping = samples_in(profile, :mixed).map(&:frames).select { |leaf, *| leaf.name == "Kernel#sleep" }
    expect(sleeping.map { |_, caller| caller.line - caller.first_line }.uniq).to eq([2])
  end

  it "does not put a template's line numbers on the method whose binding it runs in" do
    require "erb"
    view = Class.new { def render(template) = ERB.new(template).result(binding) }.new
    profile = Profiler.profile { view.render("#{"\n" * 900}<% [1].each { Workload.burn(0.05) } %>") }
    frames = profile.samples.flat_map(&:frames).select { |frame| frame.file == __FILE__ }
    expect(frames.map(&:line)).to all(be < 900).and be_any
  end

  it "keeps addresses and template ids out of names" do
    view = Class.new
    view.class_eval("def _show_html_erb___1234567_890 = Workload.burn(0.05)") # rubocop:disable Style/EvalWithLocation
    profile = Profiler.profile { view.new.public_send(view.instance_methods(false).first) }
    expect(samples_in(profile, "#<Class>#_show_html_erb")).not_to be_empty
  end

  it "puts the CPU of threads that end between two ticks on stacks like their own" do
    parsed = 0
    profile = Profiler.profile { 300.times { Thread.new { parsed += clocked { job.parse(0.001) }[:cpu] }.join } }
    expect(seconds_in(profile, :parse, :cpu)).to be_between(parsed - 0.07, parsed + 0.09)
    expect(profile.threads.count { |thread| thread.cpu_ns >= 1_000_000 }).to be >= 300
  end

  it "stops the clock of a thread that is killed or raises" do
    lived = nil
    used = []
    work = -> { used << clocked { job.parse(0.05) }[:cpu] }
    profile = Profiler.profile do
      lived = clocked do
        named_thread("killed") { work.call && Thread.current.kill }.join
        failing = named_thread("failed") { (Thread.current.report_on_exception = false) || (work.call && raise) }
        expect { failing.join }.to raise_error(RuntimeError)
      end
      job.query(0.5)
    end
    ended = profile.threads.select { |thread| %w[killed failed].include?(thread.name) }
    expect(ended.map { |thread| thread.cpu_ns / 1e9 }).to match(used.map { be_within(0.005).of(_1) })
    expect(ended.map { |thread| thread.wall_ns / 1e9 }).to all(be < lived[:wall] + 0.1)
  end

  it "charges CPU that is burnt without the GVL to the call that burns it" do
    require "zlib"
    text = Random.new(1).bytes(3_000_000).unpack1("H*")
    truth = nil
    profile = Profiler.profile { Thread.new { truth = clocked { Zlib::Deflate.deflate(text, 9) } }.join }
    expect(seconds_in(profile, "Zlib::Deflate.deflate", :cpu)).to be_within(10).percent_of(truth[:cpu])
    expect(profile.threads.map(&:wall_ns)).to all(be < profile.duration_ns * 1.02)
  end

  it "tells waiting for the GVL from being blocked", if: RUBY_VERSION >= "3.2" do
    profile = Profiler.profile { Array.new(4) { named_thread("busy") { job.parse(0.4) } }.each(&:join) }
    busy = profile.threads.select { |thread| thread.name == "busy" }
    expect(busy.sum(&:gvl_wait_ns).fdiv(busy.sum(&:wall_ns))).to be_between(0.6, 0.8)
    expect(seconds_in(profile, :parse, :wall, "state" => "waiting for gvl"))
      .to be_within(10).percent_of(busy.sum(&:gvl_wait_ns) / 1e9)
  end

  it "does not claim to know the wait for the GVL on Ruby 3.1", if: RUBY_VERSION < "3.2" do
    expect(Profiler.profile { job.mixed(0.02) }.threads.map(&:gvl_wait_ns)).to all(be_nil)
  end

  it "samples below the kernel's tick" do
    profile, most_cpu = profile_and_most_cpu(interval_ms: 0.5) { job.parse(0.1) }
    expect(Profiler.stats[:trigger]).to eq(:signal_free)
    expect(seconds_in(profile, :parse, :cpu)).to be_between(0.09, most_cpu)
  end
end
