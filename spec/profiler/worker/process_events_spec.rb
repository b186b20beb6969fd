# frozen_string_literal: true

RSpec.describe Profiler::Worker, "in the life of a process" do
  include_context "with a directory and a log"

  def run_worker(code, options: "", exporter: 'Profiler::Exporters::Directory.new("profiles")')
    run_program(<<~RUBY)
      def parent_work = burn(0.1)
      def child_work = burn(0.1)
      worker = Profiler::Worker.new(exporter: #{exporter}, #{options}).start
      #{code}
    RUBY
  end

  def work_by_pid
    saved_profiles.group_by { |profile| profile.samples.first&.labels&.fetch("pid") }.except(nil)
                  .transform_values { |profiles| method_names(profiles).grep(/_work\z/) }
  end

  {
    "the end of the program" => ["", 0], "exit" => ["exit 3", 3], "an exception" => ["raise", 1],
    "exit!" => ["exit!(4)", 4], "exec" => ['exec("true")', 0],
    "SIGTERM" => ["Process.kill(:TERM, $$); sleep 9", nil]
  }.each do |name, (code, status)|
    it "sends the last window at #{name}" do
      outcome = run_worker("parent_work; #{code}")
      expect(outcome.status.exitstatus).to eq(status)
      expect(work_by_pid).to eq(outcome.status.pid => ["Object#parent_work"])
    end
  end

  it "sends the last window beside busy threads" do
    outcome = run_worker("6.times { Thread.new { loop { nil } } }; Thread.pass")
    expect([outcome.err, saved_profiles.size]).to eq(["", 1])
  end

  it "sends the last window although Ctrl-C comes during the wait for it" do
    outcome = run_worker("", exporter: "->(_) { Process.kill(:INT, $$); sleep 0.1; puts :sent }")
    expect([outcome.out, outcome.err]).to match(["sent\n", include("Interrupt")])
  end

  describe "with short-lived children", :forks do
    def jobs = saved_profiles.sum { |profile| profile.totals.fetch(:requests, 0) }

    it "exports them from the parent, in one profile, however they end" do
      exporter = '->(profile) { p $$; Profiler::Exporters::Directory.new("profiles").call(profile) }'
      outcome = run_worker(<<~RUBY, exporter:, options: "heap: true")
        def job = Profiler.with_trace(endpoint: "Job") { nil }
        100.times { Process.wait(fork { job; exit! }) + Process.wait(fork { Process.wait(fork { job }); job }) }
      RUBY
      expect([outcome.out.split, jobs]).to eq([[outcome.status.pid.to_s] * 2, 300])
      expect(saved_profiles.map(&:sample_types).uniq.size).to eq(1)
    end

    def run_child_that_fails_in(method) = run_worker(<<~RUBY)
      Process.wait(fork do
        Profiler.with_trace(endpoint: "Job") { nil }
        TracePoint.new(:c_call) { |point| (point.disable; raise IOError) if point.method_id == :#{method} }.enable
        exit!
      end)
    RUBY

    it "lets a child export for itself if handing over its window raises" do
      expect([run_child_that_fails_in(:post).err, jobs]).to match [include("handing the last window"), 1]
    end

    it "counts a child's last window as dropped if it cannot be collected" do
      expect(run_child_that_fails_in(:to_document).err).to include("a profile was lost", "dropped_windows")
    end

    it "lets a child that outlives the parent, or the parent's worker, export for itself" do
      ["", "worker.stop", "Process.kill(:KILL, $$)"].each do |ending|
        run_worker(<<~RUBY)
          parent = $$
          fork do
            wait_for { Process.ppid != parent && (Process.kill(0, parent) rescue 0).zero? }
            Profiler.with_trace(endpoint: "Job") { nil }
            exit!
          end
          #{ending}
        RUBY
      end
      expect(jobs).to eq(3)
    end
  end

  it "goes on after a failed exec" do
    outcome = run_worker('begin; exec("./missing"); rescue Errno::ENOENT; end; parent_work; p worker.running?')
    expect([outcome.out, work_by_pid.values]).to eq(["true\n", [["Object#parent_work"]]])
  end

  it "sends the last window of a worker that an at_exit block starts" do
    run_program(<<~RUBY)
      at_exit { Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles")).start }
      Profiler::Worker
    RUBY
    expect(saved_profiles.size).to eq(1)
  end

  it "goes on while an earlier at_exit block runs the program" do
    outcome = run_program(<<~RUBY)
      worker = nil
      at_exit { p worker.running? }
      worker = Profiler::Worker.new(exporter: ->(_) { puts "exported" }).start
    RUBY
    expect([outcome.out, outcome.err]).to eq(["true\nexported\n", ""])
  end

  it "exits although the exporters of two workers hang, one of them started with interrupts masked" do
    outcome = run_worker(<<~RUBY, exporter: "->(_) { sleep }")
      Thread.handle_interrupt(Object => :never) { Profiler::Worker.new(exporter: ->(_) { sleep }).start }
    RUBY
    expect(outcome.status).to be_success
    expect(outcome.err.lines).to match([include("did not finish")] * 2)
  end

  it "follows fork, and each process reports its own work under its own pid", :forks do
    outcome = run_worker(<<~RUBY)
      parent_work
      Process.wait(p(fork { worker.reset_after_fork; child_work }))
    RUBY
    expect(outcome.err).to eq("")
    expect(saved_profiles.size).to eq(2)
    expect(work_by_pid).to eq(outcome.status.pid => ["Object#parent_work"], outcome.out.to_i => ["Object#child_work"])
  end

  it "stays stopped in a child, and is left alone by reset_after_fork in the parent", :forks do
    outcome = run_worker("worker.reset_after_fork.stop; Process.wait(fork { p worker.reset_after_fork.running? })")
    expect([outcome.out, saved_profiles.size]).to eq(["false\n", 1])
  end

  it "does not resend the parent's queue from a child that is forked during an export", :forks do
    exporter = "->(profile) { $forked ? puts(profile.started_at >= $forked) : sleep }"
    outcome = run_worker(<<~RUBY, options: "period: 0.02", exporter:)
      wait_for { worker.stats[:queued_windows] >= 3 }
      before = Time.now
      Process.wait(fork { $forked = before; p worker.stats[:dropped_windows].zero?; worker.stop })
      Process.kill(:KILL, $$)
    RUBY
    expect(outcome.out.lines).to all(eq("true\n")).and have_attributes(size: be >= 2)
  end

  it "does not follow a fork by the exporter", :forks do
    outcome = run_worker("worker.stop", exporter: "->(_) { Process.wait(fork { p Profiler.running? }) }")
    expect(outcome.out).to eq("false\n")
  end

  it "follows Process.daemon, into the same directory", :forks do
    outcome = run_worker("parent_work; Process.daemon(false, true); puts Process.pid, Dir.pwd; child_work")
    pid, working_directory = outcome.out.split
    expect(working_directory).to eq("/")
    expect(work_by_pid).to eq(outcome.status.pid => ["Object#parent_work"], pid.to_i => ["Object#child_work"])
  end

  it "starts and stops in a trap handler, also one that interrupts start or stop" do
    outcome = run_worker(<<~RUBY, exporter: "->(_) { $exports += 1 }")
      $exports = handled = 0
      trap(:USR1) { p [worker.stop.running?, $exports, worker.start.wait_until_running, worker.stats.class] }
      Process.kill(:USR1, $$)
      trap(:USR1) { (handled += 1).odd? ? worker.stop : worker.start }
      sender = Thread.new { loop { Process.kill(:USR1, $$); sleep 0.002 } }
      worker.start.stop until handled > 100
      sender.kill.join
      trap(:USR1, "IGNORE")
      worker.stop
      wait_for { !Profiler.running? }
    RUBY
    expect([outcome.out, outcome.err, outcome.status.exitstatus]).to eq(["[false, 1, true, Hash]\n", "", 0])
  end

  it "leaves Ruby's deadlock detection working" do
    outcome = run_worker("wait_for { worker.stats[:exported_windows] > 0 }; Queue.new.pop", options: "period: 0.05")
    expect(outcome.err).to include("No live threads left")
  end

  it "does not take a program that waits for its exporter for deadlocked" do
    outcome = run_worker("$queue = Queue.new; 5.times { $queue.pop }", options: "period: 0.1",
                                                                       exporter: "->(_) { $queue&.push(1) }")
    expect([outcome.err, outcome.status.exitstatus]).to eq(["", 0])
  end

  it "goes on exporting while the main thread sleeps for ever, or waits for a thread that sleeps for ever" do
    exporter = "->(_) { Process.kill(:TERM, $$) if ($exports += 1) == 3 }"
    ["sleep", "Thread.new { sleep }.join"].each do |idle|
      expect(run_worker("$exports = 0; #{idle}", options: "period: 0.05", exporter:).status).to be_signaled
    end
  end

  it "lets a program join all its threads" do
    expect(run_worker("(Thread.list - [Thread.current]).each(&:join); p worker.running?").out).to eq("true\n")
  end

  it "leaves SIGPROF alone with signals: false" do
    outcome = run_worker("parent_work; p worker.stats[:signals_received]", options: "signals: false")
    expect([outcome.out, work_by_pid.values]).to eq(["0\n", [["Object#parent_work"]]])
  end

  it "samples the code right after its start without signals" do
    run_worker("def first_work = burn(0.04); first_work; burn(0.04)", options: "signals: false, interval_ms: 2")
    expect(work_by_pid.values).to eq([["Object#first_work"]])
  end

  it "samples without signals, and says why, when SIGPROF is taken" do
    outcome = run_program(<<~RUBY)
      trap(:PROF) { puts "signalled" }
      Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles")).start
      burn(0.1)
    RUBY
    expect([outcome.out, outcome.err]).to match(["", include("SIGPROF")])
    expect(method_names(saved_profiles)).to include("Object#burn")
  end
end
