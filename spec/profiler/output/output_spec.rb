# frozen_string_literal: true

require "json"
require "pathname"
require "stringio"
require "tempfile"
require "tmpdir"
require "zlib"

RSpec.describe Profiler::Profile, "#write" do
  around { |example| Dir.mktmpdir { |directory| Dir.chdir(directory) { example.run } } }

  let(:profile) { ProfileBuilder.build { _1.sample(["é"], wall: 7) } }
  let(:folded) { "é 7\n".b }

  def written(name, **options)
    profile.write(name, **options)
    File.binread(name)
  end

  def ruby(script, **options)
    profile.write("in.pb.gz")
    system(RbConfig.ruby, "-I", File.expand_path("../../../lib", __dir__), "-rprofiler", "-e",
           "profile = Profiler::Profile.load('in.pb.gz'); #{script}", **options, exception: true)
  end

  describe "the format" do
    it "follows the extension in any letter case, and is pprof otherwise" do
      expect(%w[a.folded a.FOLDED a.Collapsed].map { written(_1) }).to all(eq(folded))
      expect(JSON.parse(written("a.SpeedScope.JSON"))).to include("$schema")
      expect(JSON.parse(written("a.JSON"))).to include("threads")
      expect(["a.pb.gz", "a", "json", Pathname("a.pprof")].map { written(_1) }).to all(eq(profile.to_pprof))
    end

    it "is gzipped for a name that ends in .gz" do
      expect(Zlib.gunzip(written("a.folded.GZ")).b).to eq folded
    end

    it "can be given, as a Symbol or a String" do
      expect([:folded, "folded"].map { written("a.json", format: _1) }).to all(eq(folded))
    end

    it "must be known" do
      expect { profile.write("a", format: :svg) }.to raise_error(ArgumentError, /unknown format :svg; use one of pprof/)
    end
  end

  describe "to a path" do
    it "replaces the file in one step and keeps its permissions" do
      File.write("a.folded", "old", perm: 0o600)
      File.open("a.folded") do |reader|
        expect(written("a.folded")).to eq folded
        expect(reader.read).to eq "old"
      end
      expect(File.stat("a.folded").mode & 0o777).to eq 0o600
      expect(Dir.children(".")).to eq ["a.folded"]
    end

    it "leaves the old file, and no draft, when the disk fills" do
      File.write("a", "old")
      ruby(<<~RUBY, rlimit_fsize: 20, out: "log")
        trap("XFSZ", "IGNORE")
        begin; profile.write("a"); rescue Profiler::Error; print "refused"; end
      RUBY
      expect([File.read("log"), File.read("a")]).to eq %w[refused old]
      expect(Dir.children(".")).to match_array %w[a log in.pb.gz]
    end

    it "goes through a symbolic link, even a dangling one" do
      File.symlink("real", "a.folded")
      2.times { profile.write("a.folded") }
      expect([File.symlink?("a.folded"), File.binread("real")]).to eq [true, folded]
    end

    it "feeds a FIFO" do
      File.mkfifo("a.folded")
      reader = Thread.new { File.binread("a.folded") }
      profile.write("a.folded")
      expect([reader.value, File.pipe?("a.folded")]).to eq [folded, true]
    end

    it "adds to /dev/stdout in order, also when that is a file" do
      ruby('puts "before"; profile.write("/dev/stdout", format: :folded); puts "after"', out: "log")
      expect(File.binread("log")).to eq "before\n#{folded}after\n".b
    end

    it "names the path and the cause when it cannot" do
      File.write("file", "")
      { "missing/a" => "No such file", "." => "Is a directory", "new/" => "Is a directory",
        "file/a" => "Not a directory", "/dev/fd/999" => "Bad file descriptor" }.each do |path, cause|
        expect { profile.write(path) }.to raise_error(Profiler::Error, /\Acannot write the profile to \S+: #{cause}/)
      end
    end

    it "refuses what is no path" do
      [nil, 1, :a, ""].each { |target| expect { profile.write(target) }.to raise_error(ArgumentError, /output/) }
    end
  end

  describe "to an IO" do
    it "leaves it open, flushed and in its mode, and converts nothing" do
      File.open("a", "w:ISO-8859-1") do |file|
        profile.write(file)
        expect(File.binread("a")).to eq profile.to_pprof
        expect(file).to have_attributes(closed?: false, external_encoding: Encoding::ISO_8859_1)
      end
    end

    it "converts nothing under a default internal encoding" do
      ruby('Encoding.default_internal = "UTF-8"; profile.write($stdout); profile.write("a")', out: "log")
      expect([File.binread("log"), File.binread("a")]).to all(eq(profile.to_pprof))
    end

    it "takes the format from its name" do
      file = Tempfile.new(%w[a .folded], ".")
      profile.write(file)
      expect(file.tap(&:rewind).read.b).to eq folded
      file.close!
    end

    it "takes a StringIO, or anything with #write" do
      sink = Struct.new(:bytes) { alias_method :write, :bytes= }.new
      [sink, io = StringIO.new].each { profile.write(_1) }
      expect([sink.bytes, io.string.b]).to all(eq(profile.to_pprof))
    end

    it "refuses one that is closed or read-only" do
      expect { profile.write(StringIO.new.tap(&:close)) }.to raise_error(Profiler::Error, /closed stream/)
      File.open(__FILE__) { |file| expect { profile.write(file) }.to raise_error(Profiler::Error, /not opened for/) }
    end
  end
end
