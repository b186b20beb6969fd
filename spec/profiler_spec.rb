# frozen_string_literal: true

require "pathname"
require "stringio"

RSpec.describe Profiler, :collector do
  include Workload
  include UserProgram

  around { |example| Dir.mktmpdir { |folder| (@folder = folder) && example.run } }
  after { Profiler.stop }

  def path(name) = File.join(@folder, name)

  describe ".profile" do
    it "writes what it returns, and leaves nothing running" do
      threads = Thread.list
      profile, most_cpu = profile_and_most_cpu(out: Pathname(path("a.pb.gz"))) { job.parse(0.1) }
      expect(Profiler::Profile.load(path("a.pb.gz")).samples.map(&:values)).to eq(profile.samples.map(&:values))
      expect(seconds_in(profile, :parse, :cpu)).to be_between(0.08, most_cpu)
      expect([Profiler.running?, Thread.list - threads, Dir.children(@folder)]).to eq([false, [], ["a.pb.gz"]])
    end

    it "writes the file and passes the exception on when the block raises" do
      expect { Profiler.profile(out: path("a.pb.gz")) { job.parse(0.05) || raise(IOError, "boom") } }
        .to raise_error(IOError, "boom")
      expect(samples_in(Profiler::Profile.load(path("a.pb.gz")), :parse)).not_to be_empty
      expect(Profiler).not_to be_running
    end

    it "leaves the caller's IO open" do
      io = StringIO.new
      Profiler.profile(out: io) { job.parse(0.05) }
      expect(io).not_to be_closed
      expect(samples_in(Profiler::Profile.parse(io.string), :parse)).not_to be_empty
    end

    it "still gives the profile, and logs why, when the file cannot be written after all" do
      output = run_ruby(<<~RUBY, chdir: @folder)
        require "profiler"
        $stderr = $stdout
        Dir.mkdir("gone")
        p Profiler.profile(out: "gone/a.pb.gz") { Dir.rmdir("gone") }.class, Profiler.stats[:failures]
      RUBY
      expect(output).to match(%r{\Aprofiler: cannot write .*gone/a.pb.gz.*\nProfiler::Profile\n1\n\z})
    end

    {
      { interval: 1 } => /unknown option :interval.*interval_ms/,
      { interval_ms: 0.05 } => /interval_ms must be a number from 0.1 to 1000/,
      { interval_ms: Float::NAN } => /interval_ms/,
      { interval_ms: "9" } => /interval_ms/,
      { time_mode: :real } => /time_mode must be one of :both, :cpu, :wall, not :real/,
      { threads: [1] } => /threads must be/,
      { max_depth: 2 } => /max_depth/,
      { signals: nil } => /signals/,
      { format: :svg } => /svg/,
      { out: 5 } => /path or an IO/
    }.each do |options, message|
      it "refuses #{options} before the block runs" do
        expect { Profiler.profile(**options) { raise "ran" } }.to raise_error(ArgumentError, message)
      end
    end

    it "refuses an unwritable file before the block runs" do
      expect { Profiler.profile(out: path("no/a.pb.gz")) { raise "ran" } }.to raise_error(Profiler::Error, /no.a\.pb/)
    end

    it "records only the time asked for" do
      types = %i[both cpu wall].map { |mode| Profiler.profile(time_mode: mode) { job.mixed(0.02) }.totals.keys }
      expect(types).to eq([%i[cpu wall delay], %i[cpu], %i[wall delay]].map { [:samples, *_1, :rss_growth] })
    end

    it "keeps both ends of a stack deeper than max_depth" do
      profile = Thread.new { Profiler.profile(max_depth: 11) { job.descend(3000) { job.parse(0.1) } } }.value
      # A collection adds its two markers to the frames.
      names = samples_in(profile, :parse, "state" => "running").map { |sample| sample.frames.map(&:name) }
      expect(names).not_to be_empty
      expect(names).to all(have_attributes(size: 11).and(include("(truncated)", "Profiler.profile")))
    end
  end

  describe "the default session" do
    it "starts once, and stops once" do
      expect([Profiler.running?, Profiler.flush, Profiler.stop]).to eq([false, nil, nil])
      Profiler.start
      expect { Profiler.start }.to raise_error(Profiler::Error, /running already/)
      expect([Profiler.running?, Profiler.stop.class, Profiler.stop]).to eq([true, Profiler::Profile, nil])
    end

    it "flushes windows with no gap and no overlap" do
      windows = []
      inside = nil
      truth = clocked do
        Profiler.start(threads: :current)
        inside = clocked { %i[parse render].each { |part| job.public_send(part, 0.15) || (windows << Profiler.flush) } }
        windows << Profiler.stop
      end
      expect(windows.map { |window| samples_in(window, :render).any? }).to eq([false, true, false])
      expect(windows.sum { |window| window.totals[:cpu] } / 1e9).to be_between(0.3, truth[:cpu])
      expect(windows.sum { |window| window.totals[:wall] })
        .to be_between(inside[:wall] * 1e9, windows.sum(&:duration_ns) * 1.001)
    end

    it "writes its file at exit" do
      run_ruby("require 'profiler'; Profiler.start(out: 'a.pb.gz'); sleep 0.1", chdir: @folder)
      expect(seconds_in(Profiler::Profile.load(path("a.pb.gz")), "Kernel#sleep", :wall)).to be > 0.05
    end
  end

  describe ".stats" do
    it "works before any session" do
      expect(run_ruby("require 'profiler'; p Profiler.stats.values_at(:samples, :trigger)")).to eq("[0, :none]\n")
    end

    it "describes the latest run" do
      profile = Profiler.profile(signals: true) { job.parse(0.2) }
      stats = Profiler.stats
      expect(stats).to include(samples: profile.totals[:samples], dropped_samples: 0, trigger: :setitimer)
      expect(stats.values_at(:signals_received, :threads, :unique_stacks, :memory_bytes)).to all(be_positive)
      times = %i[min avg max total].map { |figure| stats.fetch(:"sampling_time_ns_#{figure}") }
      expect(times).to eq(times.sort).and all(be_positive)
    end
  end

  it "starts nothing and patches nothing when it is loaded" do
    script = "look = -> { [Thread.list, Kernel.ancestors, Process.singleton_class.ancestors] }
              before = look.call; require 'profiler'; p look.call == before"
    expect(run_ruby(script)).to eq("true\n")
  end
end
