# frozen_string_literal: true

RSpec.describe Profiler::GCTracker do
  include UserProgram

  subject(:tracker) { described_class }

  def now_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  after do
    tracker.disable
    nil while tracker.end_record
  end

  it "is GC::Tracker only on request" do
    expect(run_ruby(<<~RUBY)).to eq("nil\ntrue\n")
      require "profiler"
      p defined?(GC::Tracker)
      require "profiler/gc_tracker"
      p GC::Tracker.equal?(Profiler::GCTracker)
    RUBY
  end

  context "when only GC.start collects" do
    # With GC disabled and no sweep left to finish, each GC.start is exactly one pause.
    around do |example|
      GC.start
      GC.disable
      example.run
    ensure
      GC.enable
    end

    it "answers true to enable and disable, however often they are called" do
      expect([tracker.enabled?, tracker.enable, tracker.enable, tracker.enabled?]).to eq([false, true, true, true])
      expect([tracker.disable, tracker.enabled?, tracker.disable]).to eq([true, false, true])
    end

    it "opens no record while disabled" do
      expect([tracker.start_record, tracker.end_record]).to eq([false, nil])
    end

    it "counts each pause once, with the time it took" do
      2.times { tracker.enable }
      started_ns = now_ns
      gc_ms = GC.stat(:time)
      tracker.start_record
      3.times { GC.start }
      gc_ns = (GC.stat(:time) - gc_ms - 1) * 1_000_000

      expect(tracker.end_record).to match([3, be_between([gc_ns / 2, 1].max, now_ns - started_ns)])
    end

    it "includes a child record in its parent" do
      tracker.enable
      tracker.start_record
      GC.start
      tracker.start_record
      GC.start
      child = tracker.end_record

      expect(child).to match([1, be_positive])
      expect(tracker.end_record).to match([2, be > child.last])
    end

    it "ends a record that was opened before disable, without the pauses since" do
      tracker.enable
      opened = tracker.start_record
      GC.start
      tracker.disable
      tracker.track { GC.start }

      expect([opened, tracker.start_record]).to eq([true, false])
      expect([tracker.end_record, tracker.end_record]).to match([[1, be_positive], nil])
    end

    it "keeps each fiber's and each thread's records apart" do
      tracker.enable
      tracker.start_record
      GC.start
      fiber = Fiber.new do
        tracker.start_record
        Fiber.yield
        [tracker.end_record, tracker.end_record]
      end
      fiber.resume

      expect(Thread.new { tracker.end_record }.value).to be_nil
      expect(tracker.end_record).to match([1, be_positive])
      expect(fiber.resume).to eq([[0, 0], nil])
    end

    it "keeps them apart when a library copies fiber-local variables to a new thread" do
      tracker.enable
      tracker.start_record
      parent = Thread.current
      thread = Thread.new do
        parent.keys.each { |key| Thread.current[key] = parent[key] } # rubocop:disable Style/HashEachMethods
        tracker.end_record
      end

      expect([thread.value, tracker.end_record]).to eq([nil, [0, 0]])
    end

    it "drops the outermost of too many records that were never ended" do
      tracker.enable
      300_000.times { tracker.start_record }
      ended = 0
      ended += 1 while tracker.end_record

      expect(ended).to be_between(65_536, 131_072)
    end

    it "tracks minor and major collections without being enabled" do
      report = tracker.track do
        GC.start
        2.times { GC.start(full_mark: false) }
      end

      expect(report).to have_attributes(pauses: 3, own_pauses: 3, minor_collections: 2, major_collections: 1,
                                        own_pause_ns: report.total_pause_ns, frozen?: true)
      expect(tracker).not_to be_enabled
    end

    it "finds the longest pause of its own block" do
      inner = nil
      outer = tracker.track do
        inner = [true, false, true, false].map { |full_mark| tracker.track { GC.start(full_mark:) } }
      end

      expect(inner.map(&:longest_pause_ns)).to eq(inner.map(&:total_pause_ns))
      expect(outer).to have_attributes(longest_pause_ns: inner.map(&:total_pause_ns).max,
                                       total_pause_ns: inner.sum(&:total_pause_ns))
      expect(tracker.track { :no_gc }.to_a).to all(be_zero)
    end

    it "tells the pauses that this fiber caused from those that it only suffered" do
      report = tracker.track do
        GC.start
        Thread.new { GC.start }.join
        Fiber.new { GC.start }.resume
      end

      expect(report).to have_attributes(pauses: 3, own_pauses: 1)
      expect(report.own_pause_ns).to be_between(1, report.total_pause_ns - 1)
    end

    it "lets an exception through track, and leaves records and outer blocks right" do
      tracker.enable
      tracker.start_record
      outer = tracker.track do
        expect { tracker.track { raise IOError } }.to raise_error(IOError)
        tracker.disable
        GC.start
      end

      expect(outer.pauses).to eq(1)
      expect([tracker.end_record, tracker.end_record]).to eq([[0, 0], nil])
    end
  end

  it "needs a block to track" do
    expect { tracker.track }.to raise_error(ArgumentError, /needs a block/)
  end

  it "agrees with GC.stat under GC.stress and compaction, while fibers drop open records" do
    counts = run_ruby(<<~RUBY).split.map(&:to_i)
      require "profiler"
      tracker = Profiler::GCTracker
      tracker.enable
      GC.auto_compact = true
      counts = nil
      tracker.start_record
      report = tracker.track do
        minor, major = GC.stat(:minor_gc_count), GC.stat(:major_gc_count)
        10.times { Fiber.new { tracker.start_record; Array.new(20_000) { "x" * 50 }; Fiber.yield }.resume }
        GC.compact
        GC.stress = true
        3.times { Thread.new { 6.times { tracker.start_record }; tracker.track { [Object.new] } }.join }
        GC.stress = false
        GC.start
        counts = [GC.stat(:minor_gc_count) - minor, GC.stat(:major_gc_count) - major]
      end
      puts counts, report.minor_collections, report.major_collections, tracker.end_record.first, report.pauses
    RUBY

    expect(counts.first(2).sum).to be > 10
    expect(counts[2, 2]).to eq(counts[0, 2])
    expect(counts[4]).to eq(counts[5])
  end

  it "goes on in a forked child", :forks do
    expect(run_ruby(<<~RUBY)).to eq("1\n")
      require "profiler"
      Profiler::GCTracker.enable
      Process.wait(fork { p Profiler::GCTracker.track { GC.start }.major_collections })
    RUBY
  end

  it "survives Ractors, and switches off on the Rubies where they would crash it" do
    crashes = %w[3.1.0 3.1.1 3.1.2 3.1.3 3.2.0 3.2.1 3.2.2].include?(RUBY_VERSION)

    expect(run_ruby(<<~RUBY)).to eq(crashes ? "[false, false, nil]\n" : "[true, true, 1]\n")
      require "profiler"
      tracker = Profiler::GCTracker
      tracker.enable
      GC.stress = true
      3.times { Ractor.new(1, name: "one") { _1 }.then { _1.respond_to?(:value) ? _1.value : _1.take } }
      GC.stress = false
      3.times { GC.start }
      p [tracker.enabled?, tracker.enable, tracker.track { GC.start }&.major_collections]
    RUBY
  end
end
