# frozen_string_literal: true

require_relative "hazard"
require_relative "../fixtures/burner/build"
require_relative "../fixtures/burner/signals"

RSpec.describe "Running out of things" do
  include Hazard

  def once(text) = satisfy("say #{text.inspect} once") { |log| log.scan(text).size == 1 }

  it "returns the profile when the disk is full, and counts the loss" do
    outcome = survive(<<~RUBY)
      full = File.open("/dev/full", "w")
      [Array.new(3) { Profiler.profile(out: full) { burn(0.001) }.class.name }.uniq, Profiler.stats[:failures]]
    RUBY
    expect(outcome).to have_attributes(result: [["Profiler::Profile"], 3], log: once("No space left"))
  end

  it "leaves no part of a file that did not fit" do
    expect(result_of(<<~RUBY)).to match [[], be >= 3, once("File too large")]
      require "stringio"
      $stderr = StringIO.new
      trap("XFSZ", "IGNORE")
      limits = Process.getrlimit(:FSIZE)
      Process.setrlimit(:FSIZE, 16, limits.last)
      worker = Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles"), period: 0.01).start
      wait_until { worker.stats[:failed_exports] >= 3 }
      worker.stop
      Process.setrlimit(:FSIZE, *limits)
      [Dir.children("profiles"), worker.stats[:failed_exports], $stderr.string]
    RUBY
  end

  it "goes on when the output directory is removed" do
    outcome = survive(<<~RUBY)
      profiles = Array.new(3) { Dir.mkdir("gone") && Profiler.profile(out: "gone/out.pb.gz") { Dir.rmdir("gone") } }
      [profiles.map { _1.class.name }.uniq, Profiler.stats[:failures]]
    RUBY
    expect(outcome).to have_attributes(result: [["Profiler::Profile"], 3], log: once("gone/out.pb.gz"))
  end

  it "goes on when the exporter raises" do
    outcome = survive(<<~RUBY)
      Thread.abort_on_exception = true
      worker = Profiler::Worker.new(exporter: ->(_) { raise NoMemoryError, "backend" }, period: 0.01, queue_limit: 1000).start
      wait_until { worker.stats[:failed_exports] >= 3 }
      worker.running?
    RUBY
    expect(outcome).to have_attributes(result: true, log: once("backend"))
  end

  it "goes on, with a bounded queue, when the exporter hangs" do
    outcome = survive(<<~RUBY)
      worker = Profiler::Worker.new(exporter: ->(_) { sleep 0.01 until $over }, period: 0.01, queue_limit: 2).start
      wait_until { worker.stats[:dropped_windows] >= 3 }
      [worker.running?, worker.stats[:queued_windows]].tap { $over = true }
    RUBY
    expect(outcome).to have_attributes(result: [true, be <= 3], log: once("too slow"))
  end

  it "goes on when each of its allocations fails in turn, and counts the loss" do
    library = Hazard.extension("scarcity")
    env = { "LD_PRELOAD" => [library, *ENV.fetch("LD_PRELOAD", nil)].join(" ") }
    outcome = survive(<<~RUBY, env:, flags: ["-r", library])
      def work = Profiler.with_labels(a: "b") { Thread.new { sleep 0.0003 }.join && burn(0.0005) }
      runs = [1, 1 << 30].map do |failures|
        (0..).step(#{count(2, 1)}).find do |successes|
          Scarcity.plan(successes, failures)
          profile = Profiler.profile(out: "out.pb.gz", **SIGNAL_FREE) { work }
          raise "still running" if Profiler.running?

          (Scarcity.plan(0, 0) == failures).tap { profile&.samples&.to_a }
        end
      end
      [runs.min, Profiler.stats[:failures], Profiler.start(**SIGNALS) && sampling?]
    RUBY
    note outcome.result
    expect(outcome.result).to match [be > 10, be > 10, true]
    expect(outcome.log.lines).to include(/memory/).and eq outcome.log.lines.uniq
  end

  # The sanitizers' allocators do not live with such a limit.
  it "gives native frames offsets for names when the process is near its limit on memory", :forks,
     if: ENV["PROFILER_PORTABLE"] != "1" && !ENV["PROFILER_SANITIZE"] do
    expect(result_of(<<~RUBY)).to eq [0, 1]
      require #{BurnerBuild.into(path("burner")).dump}
      require #{Signals::PATH.dump}
      def limit_memory(room) = Process.setrlimit(:DATA, (File.read("/proc/self/status")[/VmData:\\s*(\\d+)/, 1].to_i << 10) + room)

      [32 << 20, 1 << 30].map do |room|
        ending_of do
          profile = Profiler.profile(**NATIVE) do
            Signals.enough_in { Burner.inner(100) }
            limit_memory(room)
          end
          frames = profile.samples.flat_map(&:frames)
          exit!([/\\Aburner\\.so\\+0x/, /\\Aburn_inner\\z/].index { |name| frames.any? { name.match?(_1.name) } } || 9)
        end
      end
    RUBY
  end

  it "goes on when the log cannot be written" do
    expect(result_of(<<~RUBY)).to be true
      $stderr.close
      trap("PROF") {}
      Profiler.start && sampling?
    RUBY
  end
end
