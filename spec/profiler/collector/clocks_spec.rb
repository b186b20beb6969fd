# frozen_string_literal: true

require "json"

RSpec.describe "a system whose CPU clocks answer EINVAL", :collector do
  include UserProgram

  # The truth comes from the scheduler's own file, since the clocks are gone.
  program = <<~RUBY
    require "json"
    require "profiler"
    def cpu = File.read("/proc/thread-self/schedstat").to_i

    def burn(nanoseconds)
      from = cpu
      while (used = cpu - from) < nanoseconds || used > nanoseconds + 1.5e7 # as in Workload.burn
        nanoseconds = used + 3e7 if used > nanoseconds
        20_000.times { nil }
      end
      cpu - from
    end

    truth = {}
    go = Queue.new
    start = ->(name, &work) { Thread.new { truth[name] = work.call }.tap { |thread| thread.name = name } }
    lead = 0
    early = start.call("early") do
      burn(200_000_000) && go.push(1) && Thread.stop
      lead += burn(1_000_000) until Profiler.stats[:samples] >= 3
      go.push(1) && burn(300_000_000)
    end
    go.pop
    Thread.pass until early.stop?
    profile = Profiler.profile do
      early.wakeup && go.pop
      idle = start.call("idle") { sleep(0.3) && 0 }
      early.join if ENV["NO_THREAD_USAGE"] # sharing by ticks blurs each change of thread
      [early, idle, start.call("late") { burn(600_000_000) }].each(&:join)
    end
    puts JSON.generate([Profiler.stats[:cpu_clock], truth, lead, profile.threads.to_h { [_1.name, _1.cpu_ns] }])
  RUBY

  { "getrusage" => [nil, 2e7], "getrusage_process" => ["1", 6e7] }.each do |clock, (no_thread_usage, tolerance_ns)|
    it "keeps each thread's CPU time right with #{clock}" do
      Dir.mktmpdir do |folder|
        shim = File.join(folder, "no_cpu_clocks.so")
        run!("cc", "-shared", "-fPIC", "-o", shim, File.join(UserProgram::ROOT, "spec/fixtures/no_cpu_clocks.c"))
        env = { "LD_PRELOAD" => [shim, *ENV.fetch("LD_PRELOAD", nil)].join(" "), "NO_THREAD_USAGE" => no_thread_usage,
                "ASAN_OPTIONS" => "#{ENV.fetch("ASAN_OPTIONS", nil)}:verify_asan_link_order=0" }
        used, truth, lead_ns, measured = JSON.parse(run_ruby(program, env:))
        expect([used, truth.keys.sort]).to eq([clock, %w[early idle late]])
        # The early thread's clock is first read at its first sample, somewhere in the lead.
        early_ns = truth.delete("early")
        expect(measured.fetch("early")).to be_between(early_ns - tolerance_ns, early_ns + lead_ns + tolerance_ns)
        truth.each { |name, cpu_ns| expect(measured.fetch(name)).to be_within(tolerance_ns).of(cpu_ns) }
      end
    end
  end
end

RSpec.describe "a system whose CPU clocks move in steps of 10 ms, as gVisor's do" do
  include UserProgram

  it "samples from the ticker, and finds a running thread whose clock stands still" do
    Dir.mktmpdir do |folder|
      shim = File.join(folder, "coarse_cpu_clocks.so")
      run!("cc", "-shared", "-fPIC", "-o", shim, File.join(UserProgram::ROOT, "spec/fixtures/coarse_cpu_clocks.c"))
      env = { "LD_PRELOAD" => [*ENV.fetch("LD_PRELOAD", nil), shim].join(" ") }
      trigger, stacks = JSON.parse(run_ruby(<<~RUBY, env:))
        require "json"
        require "profiler"
        def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
        def work(deadline) = (20_000.times { nil } while cpu < deadline)
        profile = Profiler.profile(interval_ms: 1, timeline: true) { work(cpu + 0.3) }
        puts JSON.generate([Profiler.stats[:trigger], profile.samples.count { _1.labels["state"] == "running" }])
      RUBY
      # One for each step of the clock would be 30.
      expect([trigger, stacks]).to match(["signal_free", be > 60])
    end
  end
end
