# frozen_string_literal: true

RSpec.describe Profiler::Worker do
  include_context "with a directory and a log"

  let(:profiles) { [] }
  let(:workers) { [] }

  after { workers.each(&:stop) }

  def build(exporter: profiles.method(:push), period: 0.05, **options)
    described_class.new(exporter:, period:, **options).tap { |worker| workers << worker }
  end

  def thread_named(name) = Thread.list.find { |thread| thread.name == name }

  describe ".new" do
    {
      { exporter: "tmp" } => /exporter must respond to call/, { period: 0 } => /period must be/,
      { period: "60" } => /period must be/, { period: Float::NAN } => /period must be/,
      { queue_limit: 0 } => /queue_limit must be/, { export_timeout: -1 } => /export_timeout must be/,
      { interval_ms: 0 } => /interval_ms/, { perid: 1 } => /perid/, { out: "a.pb.gz" } => /in place of out/
    }.each do |options, message|
      it("refuses #{options}") { expect { build(**options) }.to raise_error(ArgumentError, message) }
    end

    it "starts nothing, and has stats already" do
      expect(build.stats).to include(samples: 0, windows: 0, dropped_windows: 0, queued_windows: 0)
      expect(Profiler).not_to be_running
    end
  end

  describe "start and stop" do
    it "are idempotent, and can be repeated" do
      worker = build(period: 60)
      2.times do
        expect(worker.start.start.wait_until_running).to be(true)
        expect([worker, Profiler]).to all(be_running)
        expect([worker.stop.stop, Profiler].map(&:running?)).to eq([false, false])
      end
      expect([profiles.size, worker.failure]).to eq([2, nil])
    end

    it "use named, fork-safe threads and leave none behind" do
      before = Thread.list
      worker = build.start
      added = Thread.list - before
      expect(added.map(&:name)).to include("profiler worker", "profiler exporter")
      expect(added.map { |thread| thread.thread_variable_get(:fork_safe) }).to all(be(true))
      worker.stop
      expect(%w[worker exporter].map { |name| thread_named("profiler #{name}") }).to eq([nil, nil])
    end

    it "start once for many threads, which all find it running" do
      worker = build(period: 60)
      expect(Array.new(8) { Thread.new { worker.start.running? } }.map(&:value)).to all(be(true))
      expect(Array.new(8) { Thread.new { worker.stop && profiles.size } }.map(&:value)).to all(eq(1))
    end

    it "leave no session behind when threads race" do
      worker = build
      Array.new(4) { Thread.new { 25.times { worker.start.stop } } }.each(&:join)
      wait_for { !thread_named("profiler worker") }
      expect([Profiler.running?, worker.failure, log.string]).to eq([false, nil, ""])
    end

    it "let the exporter stop its own worker" do
      worker = build(exporter: ->(_) { workers.first.stop }).start
      wait_for { !thread_named("profiler worker") }
      expect(worker.stats).to include(failed_exports: 0, dropped_windows: 0, exported_windows: be >= 2)
    end

    it "say why a worker is not running" do
      expect { build.wait_until_running(timeout_seconds: 0.01) }.to raise_error(Profiler::Error, /never started/)
    end
  end

  describe "windows" do
    it "follow each other with no gap and no overlap, and hold all the CPU time" do
      worker = build(period: 0.1, queue_limit: 1000).start
      spent = Array.new(2) do
        Thread.new do
          Thread.current.name = "burner"
          before = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
          burn(0.4)
          wait_for { burn(0.01) || profiles.any? }
          Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond) - before
        end
      end.sum(&:value)
      worker.stop

      expect(profiles.size).to be >= 2
      burners = profiles.flat_map(&:threads).select { |thread| thread.name == "burner" }
      expect(burners.sum(&:cpu_ns)).to be_within(2).percent_of(spent)
      gaps = profiles.each_cons(2).map { |one, other| other.started_at - one.started_at - (one.duration_ns / 1e9) }
      expect(gaps).to all(be_within(0.001).of(0))
    end

    it "each show a thread that never wakes" do
      sleeper = Thread.new { sleep(3600) }.tap { |thread| thread.name = "sleeper" }
      wait_for { sleeper.stop? }
      worker = build(period: 0.1).start
      wait_for { profiles.size >= 3 }
      worker.stop

      profiles.take(3).each do |profile|
        expect(profile.threads.find { _1.name == "sleeper" }.wall_ns).to be_within(2e7).of(profile.duration_ns)
      end
    ensure
      sleeper.kill.join
    end

    it "are not disturbed by a block profile" do
      worker = build(period: 60).start
      inner = Profiler.profile { burn(0.1) }
      worker.stop
      expect([inner, *profiles].map { |profile| profile.totals[:cpu] }).to all(be > 9e7)
    end
  end

  describe "the overhead governor" do
    it "widens the interval to meet its target, and the totals stay right" do
      before_start = Workload.cpu
      worker = build(interval_ms: 1, overhead_target_percentage: 0.01, period: 60).start
      after_start = Workload.cpu
      wait_for { burn(0.3) || (worker.stats[:effective_interval_ms] > 1 && worker.stats[:skipped_samples].positive?) }
      expect(worker.stats[:effective_rate_hz]).to be < 1000
      least = Workload.cpu - after_start
      worker.stop
      own = profiles.first.threads.find { |thread| thread.id == Thread.current.object_id }
      expect(own.cpu_ns / 1e9).to be_between(least, Workload.cpu - before_start)
    end

    it "is on by default, and narrows the interval again when samples get cheaper" do
      worker = build(interval_ms: 0.1, time_mode: :cpu, period: 60).start
      deep = ->(depth) { depth.zero? ? burn(0.1) : deep.call(depth - 1) }
      widest = 0
      widen = -> { deep.call(3000) || (widest = [widest, worker.stats[:effective_interval_ms]].max) }
      # It widens in steps, and the first can be less than even cheap samples need.
      10.times { widen.call }
      wait_for { widen.call > 1 }
      wait_for { burn(0.1) || worker.stats[:effective_interval_ms] < widest }
      expect(worker.stats[:skipped_samples]).to be_positive
    end

    it "keeps a fixed rate when the target is nil" do
      worker = build(interval_ms: 1, overhead_target_percentage: nil).start
      burn(0.5) # the governor would have had two turns
      expect(worker.stats).to include(effective_interval_ms: 1)
    end
  end

  describe "#stats_and_reset" do
    it "gives the counts so far and starts them again" do
      worker = build(period: 60).start
      burn(0.1)
      expect(worker.stop.stats_and_reset).to include(samples: be_positive, windows: 1, exported_windows: 1)
      expect(worker.stats).to include(samples: 0, windows: 0, exported_windows: 0)
    end
  end

  describe "an exporter that misbehaves" do
    [RuntimeError, NotImplementedError, SystemExit, Errno::ENOSPC].each do |error|
      it "costs a count and one line of log when it raises #{error}" do
        worker = build(exporter: ->(_) { raise error, "no\nway" }, period: 0.02).start
        wait_for { worker.stats[:failed_exports] >= 3 }
        expect(worker).to be_running
        expect(log.string.lines).to contain_exactly(include("the exporter failed", 'no\nway', error.name))
      end
    end

    it "does not stall the windows, which are dropped oldest first" do
      gate = Queue.new
      worker = build(exporter: ->(profile) { gate.pop || (profiles << profile) }, period: 0.02, queue_limit: 2).start
      wait_for { worker.stats[:windows] >= 3 && worker.stats[:dropped_windows] >= 5 }
      expect(worker.stats[:queued_windows]).to be <= 3
      gate.close
      stats = worker.stop.stats

      expect(profiles[1].started_at - profiles[0].started_at).to be > (profiles[0].duration_ns / 1e9) + 0.02
      expect(stats[:exported_windows] + stats[:dropped_windows]).to eq(stats[:windows])
      expect(log.string.lines).to contain_exactly(include("the exporter is too slow"))
    end

    it "is interrupted after export_timeout, and gets the later windows" do
      calls = 0
      worker = build(exporter: ->(_) { sleep if (calls += 1) == 1 }, export_timeout: 0.3, queue_limit: 1000).start
      wait_for { worker.stats[:exported_windows] >= 2 }
      expect(worker.stats).to include(failed_exports: be >= 1, dropped_windows: 0)
      expect(log.string.lines).to contain_exactly(include("export_timeout"))
    end

    it "is given up by stop, with every window accounted for" do
      worker = build(exporter: ->(_) { sleep }).start
      wait_for { worker.stats[:queued_windows].positive? }
      worker.stop
      wait_for { !thread_named("profiler worker") && !thread_named("profiler exporter") }
      expect(worker.stats).to include(failed_exports: 1, dropped_windows: worker.stats[:windows] - 1)
    end

    it "gets a new thread when it ends its own" do
      worker = build(exporter: ->(_) { Thread.exit }).start
      wait_for { worker.stats[:failed_exports] >= 2 }
      expect(worker).to be_running
    end
  end

  describe "failure" do
    let(:failures) { [] }

    it "is reported once, and a new start recovers from it" do
      worker = build.start(on_failure_proc: ->(error) { failures << error })
      wait_for { profiles.any? }
      thread_named("profiler worker").raise(IOError, "broken")
      wait_for { failures.any? }

      expect([worker.running?, Profiler.running?, failures]).to eq([false, false, [worker.failure]])
      expect { worker.wait_until_running }.to raise_error(Profiler::Error, /broken \(IOError\)/)
      expect(log.string.lines).to contain_exactly(include("the worker has stopped: broken"))
      expect(worker.start).to be_running.and have_attributes(failure: nil)
    end

    it "covers a killed thread, and a callback without arguments" do
      worker = build.start(on_failure_proc: -> { failures << :called })
      wait_for { profiles.any? }
      thread_named("profiler worker").kill
      wait_for { failures.any? }
      expect([worker.failure.message, Profiler.running?]).to eq(["the worker's thread was killed", false])
    end

    it "is not raised when no thread can be made" do
      worker = build
      Thread.new do
        ThreadGroup.new.add(Thread.current).freeze
        worker.start(on_failure_proc: failures.method(:push))
      end.join
      expect([worker.running?, Profiler.running?]).to eq([false, false])
      expect(failures).to contain_exactly(be_a(ThreadError))
    end
  end
end
