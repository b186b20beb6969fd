# frozen_string_literal: true

require "fileutils"
require "pathname"

RSpec.describe Profiler::Exporters::Directory do
  include_context "with a directory and a log"

  let(:path) { File.join(directory, "a [b]", "profiles") }

  def profile = Profiler.profile(interval_ms: 1) { sleep(0.005) }

  it "writes a file named by time and pid, with the pid as a label" do
    window = Profiler.profile { burn(0.05) }
    file = described_class.new(Pathname(path)).call(window)

    time = window.started_at.getutc.strftime("%Y%m%dT%H%M%S.%6NZ")
    expect(Dir.children(path)).to eq(["profiler-#{time}-#{Process.pid}.pb.gz"])
    expect(Profiler::Profile.load(file).totals).to eq(window.totals)
    expect(Profiler::Profile.load(file).threads.map(&:pid).uniq).to eq([Process.pid])
  end

  it "gives idle and busy windows the same sample types in a program that counts requests" do
    outcome = run_program(<<~RUBY)
      worker = Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles"))
      worker.start.stop
      require "profiler/rack"
      app = Profiler::RackMiddleware.new(->(_env) { [200, {}, []] })
      worker.start.stop
      worker.start.tap { app.call({}) }.stop
    RUBY
    expect([outcome.err, saved_profiles.map { _1.totals.slice(:requests, :queries) }])
      .to eq(["", [{}, { requests: 0, queries: 0 }, { requests: 1, queries: 0 }]])
  end

  it "keeps the newest max_files, counting those of earlier processes" do
    exporter = described_class.new(path, max_files: 2)
    File.write(File.join(path, "profiler-20200101T000000.000000Z-1.pb.gz"), "")
    files = Array.new(3) { File.basename(exporter.call(profile)) }
    expect(Dir.children(path)).to match_array(files.last(2))
  end

  it "keeps a cluster's last day by default, and older files up to 1,440 in all" do
    exporter = described_class.new(path)
    add = lambda do |age, count|
      start = (Time.now.utc - age).strftime("%Y%m%dT%H%M%S.%6NZ")
      count.times { |pid| File.write("#{path}/profiler-#{start}-#{pid}.pb.gz", "") }
    end
    add.call(90_000, 1500) && add.call(80_000, 1000)
    expect { exporter.call(profile) }.to change { Dir.children(path).size }.to(1440)
    add.call(3600, 1000)
    expect { described_class.new(path).call(profile) }.to change { Dir.children(path).size }.to(2002)
  end

  it "keeps the newest that fit in max_bytes" do
    exporter = described_class.new(path, max_bytes: 250_000)
    old = (1..4).map { |day| "profiler-2020010#{day}T000000.000000Z-1.pb.gz" }
    old.each { |name| File.write(File.join(path, name), "x" * 100_000) }
    newest = File.basename(exporter.call(profile))
    expect(Dir.children(path)).to contain_exactly(*old.last(2), newest)
  end

  it "deletes nothing else, and never the file that it has just written" do
    exporter = described_class.new(path, max_files: 1, max_bytes: 1)
    others = ["app.pb.gz", "profiler-notes.pb.gz", "profiler-20200101T000000.000000Z-1.pb.gz.keep", "\xFF"]
    others.each { |name| File.write(File.join(path, name), "x") }
    File.symlink("app.pb.gz", File.join(path, "profiler-20200101T000000.000000Z-2.pb.gz"))
    Dir.mkdir(File.join(path, "profiler-20200101T000000.000000Z-3.pb.gz"))
    expect { exporter.call(profile) }.to change { Dir.children(path).size }.from(6).to(7)
  end

  it "makes the directory again when it has been removed" do
    exporter = described_class.new(path)
    FileUtils.rm_r(File.dirname(path))
    expect(File).to exist(exporter.call(profile))
  end

  it "leaves no part of a file on a full disk, and goes on when there is room" do
    outcome = run_program(<<~RUBY)
      trap(:XFSZ, "IGNORE")
      Process.setrlimit(:FSIZE, 16, Process.getrlimit(:FSIZE).last)
      worker = Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles"), period: 0.02).start
      wait_for { worker.stats[:failed_exports] >= 3 }
      Process.setrlimit(:FSIZE, Process.getrlimit(:FSIZE).last)
      wait_for { worker.stats[:exported_windows] >= 1 }
      p worker.stop.stats[:exported_windows]
    RUBY
    expect(outcome.err.lines.grep(/exporter failed/)).to contain_exactly(include("File too large"))
    expect([Dir.children(File.join(directory, "profiles")).size, saved_profiles.size]).to all(eq(Integer(outcome.out)))
  end

  it "refuses bad arguments at once" do
    File.write(File.join(directory, "file"), "")
    expect { described_class.new(File.join(directory, "file")) }.to raise_error(Profiler::Error, /cannot write/)
    expect { described_class.new(nil) }.to raise_error(ArgumentError, /path/)
    expect { described_class.new(path, max_files: 0) }.to raise_error(ArgumentError, /max_files/)
  end
end
