# frozen_string_literal: true

require "open3"
require "pathname"
require "tmpdir"
require "zlib"

RSpec.describe Profiler::Profile, ".load" do
  around { |example| Dir.mktmpdir { |directory| Dir.chdir(directory) { example.run } } }

  # Ids are far apart and numbers unpacked, unlike ours.
  let(:fields) do
    { 1 => { 1 => 1, 2 => 2 }, 2 => { 1 => [70, 2**63], 2 => 5 },
      4 => [{ 1 => 2**63, 4 => { 1 => 9, 2 => 4 } }, { 1 => 70, 3 => 0xbeef }],
      5 => { 1 => 9, 2 => 3 }, 6 => ["", "delay", "widgets", "main"] }
  end
  let(:plain) { Protobuf.message(fields) }

  def load_bytes(bytes)
    File.binwrite("input", bytes)
    described_class.load("input")
  end

  def load_with(changes) = load_bytes(Protobuf.message(fields.merge(changes)))
  def refuse(cause) = raise_error(Profiler::Profile::FormatError, /\Ainput: .*#{cause}.*\z/)

  context "with a valid file" do
    it "reads other sample types and bare addresses" do
      profile = load_bytes(plain)
      expect(profile).to have_attributes(totals: { delay: 5 }, default_sample_type: :delay, period_ns: nil, threads: [])
      expect(profile.samples.first.frames.map(&:name)).to eq %w[0xbeef main]
    end

    {
      "gzipped" => -> { Zlib.gzip(plain) },
      "gzipped in two members" => -> { Zlib.gzip(plain[0, 9]) + Zlib.gzip(plain[9..]) },
      "gzipped from many megabytes" => -> { Zlib.gzip(plain + Protobuf.field(99, "x" * (20 << 20))) },
      "packed" => -> { Protobuf.message(fields.merge(2 => { 1 => Protobuf.packed([70, 2**63]), 2 => "\x05" })) },
      "in reverse order" => -> { Protobuf.message(fields.to_a.reverse.to_h) },
      "with unknown fields" => lambda {
        Protobuf.message(fields.merge(99 => [1, "new"], 5 => { 1 => 9, 2 => 3, 50 => 1 }))
      },
      "with system names only" => -> { Protobuf.message(fields.merge(5 => { 1 => 9, 3 => 3 })) },
      "with an empty label" => -> { Protobuf.message(fields.merge(2 => fields[2].merge(3 => { 1 => 1 }))) }
    }.each do |variation, bytes|
      it "reads the same samples #{variation}" do
        expect(load_bytes(instance_exec(&bytes)).samples).to eq load_bytes(plain).samples
      end
    end

    it "expands inlined calls, and knows native frames by their mapping" do
      inlined = [{ name: "inner", library: "libz.so", address: 16 }, "outer"]
      frames = load_bytes(ProfileBuilder.new.sample([inlined, "main"]).to_bytes).samples.first.frames
      expect(frames.map { [_1.name, _1.native?, _1.library, _1.address] })
        .to eq [["inner", true, "libz.so", 16], ["outer", true, "libz.so", 16], ["main", false, nil, nil]]
    end

    it "keeps two types of one name apart" do
      expect(load_with(1 => [fields[1]] * 2, 2 => { 2 => [1, 2] }).totals).to eq(delay: 1, delay2: 2)
    end

    it "replaces each kind of invalid UTF-8" do
      ["\xFF", "\xC0\x80", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE3\x81"].each do |bad|
        name = load_with(6 => ["", "a", "b", "é#{bad}"]).samples.first.frames.last.name
        expect(name).to eq "é#{"\uFFFD" * bad.bytesize}"
      end
    end

    it "reads a Pathname to a pipe" do
      File.mkfifo("pipe")
      writer = Thread.new { File.binwrite("pipe", plain) }
      expect(described_class.load(Pathname("pipe")).totals).to eq(delay: 5)
      writer.join
    end

    it "reads Go's own heap profile, and writes what pprof takes for the same", :tools do
      File.write("main.go", <<~GO)
        package main
        import ("os"; "runtime"; "runtime/pprof")
        var kept []byte
        func keep() { kept = make([]byte, 1<<24) }
        func main() { keep(); runtime.GC(); pprof.WriteHeapProfile(os.Stdout) }
      GO
      system("go", "run", "main.go", out: "go.pb.gz", exception: true)
      profile = described_class.load("go.pb.gz")
      profile.write("ours.pb.gz")
      largest = profile.samples.max_by { _1.values[:inuse_space] }
      expect(largest.frames.map(&:name)).to start_with "main.keep", "main.main"
      theirs, ours = %w[go.pb.gz ours.pb.gz].map do |path|
        Open3.capture3("go", "tool", "pprof", "-top", "-lines", "-nodefraction=0", path).first
      end
      expect(ours).to eq(theirs).and include("main.keep")
    end
  end

  context "with a bad file" do
    it "names a missing file or a directory" do
      expect { described_class.load("input") }.to refuse("No such file")
      Dir.mkdir("input")
      expect { described_class.load("input") }.to refuse("Is a directory")
    end

    it "keeps the message on one line whatever the file is called" do
      expect { described_class.load("a\nb\e") }.to raise_error(Profiler::Error, 'a\nb\e: No such file or directory')
    end

    it "says that it is empty" do
      ["", Zlib.gzip("")].each { |bytes| expect { load_bytes(bytes) }.to refuse("empty") }
    end

    it "says that it is foreign" do
      ['{"meta": {}}', "<!doctype html>", "a;b 1\n", Marshal.dump({}), "\x89PNG\r\n", "\0" * 9].each do |bytes|
        expect { load_bytes(bytes) }.to refuse("not a pprof profile")
        expect { load_bytes(Zlib.gzip(bytes)) }.to refuse("not a pprof profile")
      end
    end

    it "says that it is truncated, wherever it was cut" do
      gzipped = Zlib.gzip(plain)
      (2...gzipped.size).each { |size| expect { load_bytes(gzipped[0, size]) }.to refuse("truncated") }
      (6...plain.size).each { |size| expect { load_bytes(plain[0, size]) }.to refuse("truncated") }
    end

    it "notices a wrong checksum" do
      bytes = Zlib.gzip(plain).tap { _1.setbyte(-6, _1.getbyte(-6) ^ 1) }
      expect { load_bytes(bytes) }.to refuse("gzip data is invalid")
    end

    {
      "a string that is missing" => { 14 => -1 },
      "a location that is missing" => { 2 => { 1 => 3, 2 => 5 } },
      "a function that is missing" => { 5 => [] },
      "used twice" => { 5 => [{ 1 => 9 }, { 1 => 9 }] },
      "one value per type" => { 2 => { 2 => [1, 2] } },
      "first string" => { 6 => %w[a b c d] },
      "no sample types" => { 1 => [] },
      "joined end to end" => { 9 => [1, 2] },
      "64 bits" => { 2 => [{ 2 => 2**62 }] * 2 },
      "format 2" => { 6 => ["", "a", "b", "profiler format 2"], 13 => 3 }
    }.each do |cause, changes|
      it("names the cause: #{cause}") { expect { load_with(changes) }.to refuse(cause) }
    end
  end

  context "with a file past a limit" do
    it "refuses a large file unread" do
      File.open("input", "w") { |file| file.truncate((256 << 20) + 1) }
      expect { described_class.load("input") }.to refuse("limit of 256 MiB")
    end

    it "refuses a small file that decompresses hugely" do
      expect { load_bytes(Zlib.gzip("\0" * (1 << 20)) * 2000) }.to refuse("256 MiB once decompressed")
    end

    it "refuses millions of empty entries" do
      expect { load_bytes(plain + (Protobuf.field(2, "") * 4_000_001)) }.to refuse("4,000,000 entries")
    end

    it "refuses inlined calls that multiply into too many frames" do
      location = { 1 => 1, 4 => [{ 1 => 9 }] * 11_000 }
      expect { load_with(4 => location, 2 => { 1 => "\x01" * 11_000, 2 => 1 }) }.to refuse("100,000,000 frames")
    end

    it "refuses one long text that is used thousands of times" do
      strings = ["", "a", "b", "c" * (1 << 20)]
      location = { 1 => 1, 4 => Array.new(5000) { { 1 => 9, 2 => _1 } } }
      expect { load_with(6 => strings, 4 => location) }.to refuse("4 GiB of text")
      expect { load_with(6 => strings, 13 => [3] * 5000) }.to refuse("4 GiB of text")
    end

    it "refuses a huge entry, too many labels and too many types" do
      expect { load_with(6 => ["", "a", "b", "c" * ((1 << 20) + 1)]) }.to refuse("1 MiB")
      expect { load_with(2 => { 2 => 1, 3 => [{ 1 => 1, 3 => 1 }] * 1025 }) }.to refuse("1,024 labels")
      expect { load_with(1 => [fields[1]] * 65) }.to refuse("64 sample types")
    end

    it "refuses to repeat one long name into gigabytes of output" do
      functions = Array.new(1100) { { 1 => _1 + 1, 2 => 3, 5 => _1 } }
      locations = Array.new(1100) { { 1 => _1 + 1, 4 => { 1 => _1 + 1 } } }
      profile = load_with(6 => ["", "a", "b", "c" * (1 << 20)], 5 => functions, 4 => locations,
                          2 => { 1 => [*1..1100], 2 => 1 })
      expect { profile.write("out.folded") }.to raise_error(Profiler::Error, /limit of 1 GiB/)
    end
  end
end
