# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "C code that does not retry after EINTR" do
  include Hazard

  def careless(script) = result_of(script, flags: ["-r", Hazard.extension("careless")])

  # For each kind of work beside them, how many of the calls were interrupted.
  def interruptions(options)
    careless(<<~RUBY).tap { |figures| note figures }
      require "zlib"
      noise = Random.bytes(100_000)
      neighbours = { none: -> { sleep 0.01 }, ruby: -> { burn(0.001) || Thread.pass }, no_gvl: -> { Zlib.deflate(noise) },
                     threads: -> { Thread.new {}.join }, spawn: -> { Process.wait(spawn("true")) },
                     native: -> { Careless.burn_natively(5, false) }, deaf: -> { Careless.burn_natively(5, true) } }
      # Ruby's own SIGCHLD handler interrupts calls too, and before 3.3 it cannot be taken off.
      RUBY_VERSION < "3.3" ? neighbours.delete(:spawn) : trap("CHLD", "SYSTEM_DEFAULT")
      Profiler.start(**#{options})
      neighbours.transform_values do |work|
        done = false
        neighbour = Thread.new { work.call until done }
        calls = %i[poll nanosleep].product([[1, true], [8, false]]) * #{count(5, 250)}
        interrupted = calls.count { |call, how| burn(0.0002) || Careless.interrupted?(call, *how) }
        done = true
        neighbour.join && interrupted
      end
    RUBY
  end

  it "is never interrupted with signals: false" do
    expect(interruptions("SIGNAL_FREE").values).to all eq 0
  end

  per_thread = ENV["PROFILER_PORTABLE"] != "1"

  it "is never interrupted by default, where each thread has its own timer", if: per_thread do
    expect(interruptions("{}").values).to all eq 0
  end

  # Beside the others, the kernel can hand a sleeping thread the signal: see docs/safety.md.
  it "is not interrupted by the process's timer beside threads that never block signals" do
    expect(interruptions("{ native: NATIVE[:native] }").values_at(:none, :ruby, :no_gvl)).to all eq 0
  end

  # Ruby does not retry readdir.
  it "lets Dir.children read a slow file system beside thread churn", if: per_thread do
    env = { "LD_PRELOAD" => "#{ENV.fetch("LD_PRELOAD", "")} #{Hazard.extension("slow_readdir")}" }
    expect(result_of(<<~RUBY, env:)).to eq [["file"]]
      Dir.mkdir("slow")
      File.write("slow/file", "")
      Profiler.start
      done = false
      churn = Thread.new { Thread.new { burn(0.0002) }.join until done }
      Array.new(#{count(100, 2000)}) { Dir.children("slow") }.uniq.tap { (done = true) && churn.join }
    RUBY
  end

  context "when a busy thread blocks the process's timer", if: per_thread && RUBY_PLATFORM.start_with?("x86_64") do
    # Linux hands the signal to the main thread, but only until it once finds that thread busy with another. From then
    # on it stays with some other thread. So the script sends the main thread a few signals too.
    def beside_deaf_thread(options)
      survive(<<~RUBY, flags: ["-r", Hazard.extension("careless")])
        Profiler.start(native: true, **#{options})
        is_early = true
        Thread.new { loop { Careless.burn_natively(50, true) && is_early && Careless.send_sigprof_to_main } }
        naps = ->(count) { Array.new(count) { Careless.interrupted?(:poll, 8, false) }.count(true) }
        early = 0
        early += naps.(1) until early >= 10 || Profiler.stats[:trigger] == :signal_free
        is_early = false
        naps.(2)
        { later: naps.(#{count(40, 1000)}), trigger: Profiler.stats[:trigger], sampling: sampling? }
      RUBY
    end

    it "is spared after the first few times: sampling goes on without signals, and the log says why" do
      outcome = beside_deaf_thread({})
      expect(outcome.result).to eq(later: 0, trigger: :signal_free, sampling: true)
      expect(outcome.log.lines).to match [/signal_free.*keeps interrupting system calls/, /no native frames/]
    end

    it "goes on being interrupted with signals: true" do
      expect(beside_deaf_thread(signals: true).result).to include(trigger: :setitimer)
    end
  end

  it "is charged the time that it sleeps while it holds the GVL" do
    shares = careless(<<~RUBY)
      [true, false].map do |signals|
        slept = 0
        profile = Profiler.profile(signals:, interval_ms: 4) do
          3.times do
            started = now
            Careless.interrupted?(:nanosleep, 100, true)
            slept += now - started
            burn(0.01)
          end
        end
        samples = samples_in(profile, "interrupted?")
        [seconds_of(samples, :wall) / slept, seconds_of(samples, :cpu) / slept]
      end
    RUBY
    expect(shares).to all match [be > 0.7, be < 0.1]
  end

  it "does not shorten what Dir.glob finds" do
    300.times { |number| FileUtils.mkdir_p(path("tree/#{number % 20}/#{number}")) }
    expect(result_of(<<~RUBY)).to eq [320]
      Profiler.start(**SIGNALS)
      Array.new(#{count(8, 500)}) { Dir.glob("tree/**/*").size }.uniq
    RUBY
  end
end
