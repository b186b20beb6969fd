# frozen_string_literal: true

require "open3"
require "tmpdir"
require "zlib"

RSpec.describe Profiler::Profile do
  let(:main) { { "thread id" => 1, "thread name" => "main" } }
  let(:profile) do
    ProfileBuilder.build(default_sample_type: :cpu, comments: ["hello"]) do |builder|
      running = main.merge("state" => "running")
      builder.sample(["App#work app.rb:3", "App#run app.rb:12"], cpu: 30, wall: 30, labels: running)
      builder.sample(["App#work app.rb:3", "App#run app.rb:12"], cpu: 10, wall: 10, labels: running.to_a.reverse.to_h)
      builder.sample(["Kernel#sleep", "App#run app.rb:12"], wall: 200, labels: main.merge("state" => "blocked"))
      builder.sample(["(garbage collection)"], cpu: 5, wall: 6, labels: main.merge("state" => "gc"))
      builder.sample(["block in <class:A::B> (2 levels) a.rb:1"],
                     wall: 70, labels: { "thread id" => 2, "state" => "waiting for gvl", "retries" => 0 })
    end
  end

  it "keeps its constructor and its document to itself" do
    expect { described_class.new(nil) }.to raise_error(NoMethodError, /private/)
    expect { ProfileBuilder.build.document }.to raise_error(NoMethodError, /protected/)
  end

  it "tells its types, window, period, comments and totals" do
    expect(profile).to be_frozen.and have_attributes(
      default_sample_type: :cpu, started_at: Time.at(1_700_000_000), duration_ns: 10**9, period_ns: 9_000_000,
      comments: ["hello"], totals: { samples: 5, cpu: 45, wall: 316 }, timeline?: false
    )
    expect(profile.sample_types.map(&:to_h).first(2)).to eq [{ name: :samples, unit: "count" },
                                                             { name: :cpu, unit: "nanoseconds" }]
  end

  describe "#samples" do
    it "sums those with an equal stack and labels, in any order" do
      expect(profile.samples.size).to eq 4
      expect(profile.samples.first).to have_attributes(values: { samples: 2, cpu: 40, wall: 40 },
                                                       labels: main.merge("state" => "running"))
    end

    it "gives frames leaf first, one frozen object for equal frames" do
      work, sleep = profile.samples
      expect(work.frames.first).to have_attributes(name: "App#work", file: "app.rb", line: 3, first_line: 1,
                                                   native?: false, address: nil, library: nil)
      expect(sleep.frames.last).to equal(work.frames.last)
      expect([profile.samples, work, work.frames, work.values, work.labels, work.frames.first]).to all(be_frozen)
    end

    it "gives span ids unsigned and other numbers signed" do
      labels = { "span id" => (2**64) - 1, "local root span id" => 2**63, "offset" => -1 }
      expect(ProfileBuilder.build { _1.sample(["a"], labels:) }.samples.first.labels).to eq labels
    end

    it "leaves collections to #gc_events" do
      timed = ProfileBuilder.build do |builder|
        builder.sample(["a"], wall: 1, labels: { "end_timestamp_ns" => 5 })
        builder.gc_event(end_timestamp_ns: 9, duration_ns: 4, major: true, labels: main.merge("pid" => 7))
      end
      expect(described_class.parse(timed.to_pprof)).to have_attributes(
        timeline?: true, samples: [have_attributes(labels: { "end_timestamp_ns" => 5 })],
        gc_events: [have_attributes(reason: "newobj", major?: true, duration_ns: 4, end_timestamp_ns: 9, thread_id: 1,
                                    pid: 7)]
      )
    end
  end

  describe "#threads" do
    it "splits each thread's time by state" do
      expect(profile.threads.map(&:to_h)).to eq [
        { id: 1, pid: nil, name: "main", cpu_ns: 45, wall_ns: 246, gc_ns: 6, gvl_wait_ns: 0, blocked_ns: 200,
          cpu_wait_ns: 0 },
        { id: 2, pid: nil, name: nil, cpu_ns: 0, wall_ns: 70, gc_ns: 0, gvl_wait_ns: 70, blocked_ns: 0, cpu_wait_ns: 0 }
      ]
    end

    it "gives nil for a time that was not measured" do
      cpu_only = ProfileBuilder.build(sample_types: [:cpu]) { _1.sample(["a"], cpu: 3, labels: main) }
      expect(cpu_only.threads).to match [have_attributes(cpu_ns: 3, wall_ns: nil, blocked_ns: nil, gvl_wait_ns: nil)]
    end

    it "keeps the threads of different processes apart" do
      merged = described_class.merge([10, 11].map { |pid| profile.with_labels(pid:) })
      expect(merged.threads.map { [_1.pid, _1.id] }).to eq [[10, 1], [10, 2], [11, 1], [11, 2]]
    end
  end

  describe "#with_labels" do
    it "replaces labels of the same key in a copy" do
      copy = profile.with_labels(state: :idle, "span id" => (2**64) - 2, big: 2**70, "名".encode("Shift_JIS") => "\xFF")
      expect(copy.samples.map(&:labels)).to all(
        include("state" => "idle", "span id" => (2**64) - 2, "big" => (2**70).to_s, "名" => "\uFFFD")
      )
      expect(copy.totals).to eq profile.totals
      expect(profile.samples.first.labels).to include("state" => "running")
    end

    it "removes a label that is set to nothing" do
      expect(profile.with_labels(state: nil).samples.first.labels).to eq main
    end

    it "refuses anything but a Hash" do
      expect { profile.with_labels([1]) }.to raise_error(ArgumentError, /must be a Hash/)
    end
  end

  describe ".merge" do
    def window(start, seconds) = ProfileBuilder.build(started_at: Time.at(start), duration_ns: seconds * (10**9))

    it "sums equal samples and unites the sample types" do
      heap = ProfileBuilder.build(sample_types: %i[inuse_space cpu]) do |builder|
        builder.sample(["(garbage collection)"], inuse_space: 8, cpu: 1, labels: main.merge("state" => "gc"))
      end
      merged = described_class.merge([profile, heap])
      expect(merged.samples.size).to eq 4
      expect(merged.samples[2].values).to eq(samples: 1, cpu: 6, wall: 6, inuse_space: 8)
    end

    it "lasts for as long as any of the profiles ran" do
      expect(described_class.merge([window(200, 1), window(100, 10), window(101, 2), window(105, 10)]))
        .to have_attributes(started_at: Time.at(100), duration_ns: 16 * (10**9))
    end

    it "refuses one type in two units" do
      other = ProfileBuilder.build(sample_types: { cpu: "seconds" })
      expect { described_class.merge([profile, other]) }.to raise_error(Profiler::Error, /"nanoseconds" and "seconds"/)
    end

    it "refuses sums past 64 bits" do
      huge = ProfileBuilder.build { _1.sample(["a"], cpu: 2**62) }
      expect { described_class.merge([huge, huge]) }.to raise_error(Profiler::Error, /64 bits/)
    end

    it "refuses an empty list" do
      expect { described_class.merge([]) }.to raise_error(ArgumentError, /one or more profiles/)
    end
  end

  describe "#to_pprof" do
    it "is read by go tool pprof, with whole names and a zero label", :tools do
      Dir.mktmpdir do |directory|
        profile.write(path = File.join(directory, "app.pb.gz"))
        top, = Open3.capture3("go", "tool", "pprof", "-top", "-lines", "-sample_index=wall", path)
        expect(top).to include("316ns total").and match(/70ns .* block in <class:A::B> \(2 levels\) a.rb:1$/)
        expect(Open3.capture3("go", "tool", "pprof", "-raw", path).first).to include("retries:[0")
      end
    end

    it "has the same samples after go tool pprof has rewritten it", :tools do
      Dir.mktmpdir do |directory|
        profile.write(path = File.join(directory, "app.pb.gz"))
        bytes, = Open3.capture3("go", "tool", "pprof", "-proto", path, binmode: true)
        expect(described_class.parse(bytes).samples).to match_array profile.samples
      end
    end

    it "is read by protoc, even when names were not UTF-8", :tools do
      bytes = Zlib.gunzip(ProfileBuilder.build { _1.sample(["bad\xFF"]) }.to_pprof)
      text, status = Open3.capture2("protoc", "--decode=perftools.profiles.Profile", "profile.proto",
                                    stdin_data: bytes, chdir: "#{PprofProgram::EXTENSION}/pprof")
      expect(status).to be_success
      expect(text).to include('string_table: "bad\357\277\275"')
      expect(text).not_to include("system_name")
    end

    it "holds a profile larger than the encoder's buffers" do
      large = ProfileBuilder.build { |builder| 3000.times { builder.sample(["m#{Random.bytes(40).unpack1("H*")}"]) } }
      expect(described_class.parse(large.to_pprof).samples.map(&:frames)).to eq large.samples.map(&:frames)
    end
  end
end
