# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Forking", :forks do
  include Hazard

  it "forks beside busy threads, and each child can profile and end" do
    forks = count(60, 10_000)
    outcome = survive(<<~RUBY)
      NATIVE_TRIGGERS.flat_map do |options|
        Profiler.start(**options)
        endings = beside_busy_threads do
          Array.new(#{forks / 2}) do |turn|
            Profiler.flush if turn % 20 == 0
            child = lambda do
              exit!(1) if Profiler.running?
              Profiler.profile(**TRIGGERS.sample) { Thread.new { burn(0.001) }.join } if turn % 3 == 0
              exit!(0) if turn % 5 > 0
            end
            turn.even? ? ending_of { child.call } : Thread.new { ending_of { child.call } }.value
          end
        end
        [*endings, sampling?].tap { Profiler.stop }
      end.tally
    RUBY
    note outcome.result
    expect(outcome.result).to eq({ 0 => forks, true => 2 }), "#{outcome.result}\n#{outcome.log[0, 6000]}"
  end

  it "forks while other threads start, flush and stop sessions" do
    forks = count(20, 500)
    expect(result_of(<<~RUBY)).to eq(0 => forks)
      2.times { Thread.new { loop { Profiler.profile(**TRIGGERS.sample) { Thread.pass } } } }
      Array.new(#{forks}) do
        Thread.pass
        ending_of do
          Profiler.profile(**SIGNALS) { sleep 0.001 }
          exit!(Profiler.running? ? 1 : 0)
        end
      end.tally
    RUBY
  end

  { "the exporter's thread" => "Profiler::Worker.new(exporter: proc { hold.call }, period: 0.05).start",
    "a thread of the program" => "Profiler.start && Thread.new(&hold)" }.each do |holder, start|
    it "starts a child that was forked while #{holder} held Ruby's interrupt lock" do
      env = { "LD_PRELOAD" => "#{ENV.fetch("LD_PRELOAD", "")} #{Hazard.extension("held_lock")}" }
      expect(result_of(<<~RUBY, env:)).to eq 7
        require "socket"
        ours, theirs = UNIXSocket.pair
        hold = proc { theirs.fsync }
        #{start}
        ours.read(1)
        ending_of { exit!(7) }.tap { ours.close }
      RUBY
    end
  end

  it "collects garbage in a child that was forked while other threads were building profiles" do
    forks = count(30, 1000)
    expect(result_of(<<~RUBY)).to eq(0 => forks)
      profile = Profiler.profile(**SIGNAL_FREE) { 500.times { |turn| Profiler.with_labels(turn:) { burn(0.0002) } } }
      profile = Profiler::Profile.merge(Array.new(20) { |copy| profile.with_labels("copy" => copy) })
      3.times { Thread.new { loop { profile.with_labels("pid" => 1) } } }
      Array.new(#{forks}) { Thread.pass || ending_of { GC.start || exit!(0) } }.tally
    RUBY
  end

  it "takes the parent's allocation and GC hooks off in a child that never profiles", if: RUBY_VERSION < "4" do
    idle, profiling, in_child = result_of(<<~RUBY)
      def hooks = TracePoint.stat.values.sum(&:first)
      Profiler.profile { nil }
      [hooks, Profiler.start(**SIGNAL_FREE) && hooks, ending_of { exit!(hooks) }]
    RUBY
    expect([profiling, in_child]).to match [be > idle, idle]
  end

  it "keeps the parent's file, samples and clocks from the child" do
    result = result_of(<<~RUBY)
      def parent_work = burn(0.2)
      Profiler.start(out: "parent.pb.gz", **SIGNALS)
      parent_work
      ending_of { Profiler.stop }
      ending_of do
        started = cpu
        profile = Profiler.profile(**SIGNALS) { burn(0.05) }
        File.write("child", [samples_in(profile, "parent_work").size, profile.threads.map(&:cpu_ns).max / 1e9, cpu - started].join(" "))
      end
      [File.exist?("parent.pb.gz"), *File.read("child").split.map(&:to_f)]
    RUBY
    expect(result).to match [false, 0, be_between(0.045, result.last), anything]
  end

  it "finishes a fork that takes longer than the interval" do
    expect(result_of(<<~RUBY)).to eq [0] * 3
      ballast = Array.new(#{count(2000, 10_000)}) { "x" * 100_000 }
      Profiler.start(**SIGNALS)
      Array.new(3) { ending_of { exit!(ballast.empty? ? 1 : 0) } }
    RUBY
  end

  it "forks while an exporter looks up a host name" do
    forks = count(15, 500)
    expect(result_of(<<~RUBY)).to eq(0 => forks)
      require "socket"
      server = TCPServer.new("127.0.0.1", 0)
      Thread.new { loop { server.accept.close } }
      exporter = Profiler::Exporters::Pyroscope.new(url: "http://localhost:\#{server.addr[1]}", service: "forks")
      Profiler.logger = nil
      Array.new(4) { Thread.new { profile = Profiler.profile {}; loop { exporter.call(profile) rescue nil } } }
      Array.new(#{forks}) do
        sleep 0.002
        ending_of { exit!(Addrinfo.tcp("localhost", 80).ip? ? 0 : 1) }
      end.tally
    RUBY
  end

  it "survives Process.daemon, where a worker goes on in its own directory" do
    expect(result_of(<<~RUBY)).to eq "false true true"
      reader, writer = IO.pipe
      home = Dir.pwd
      ending_of do
        Profiler.start(out: "parent.pb.gz", **SIGNALS)
        worker = Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles"), **SIGNALS).start
        beside_busy_threads { Process.daemon(false, true) }
        inherited = !Profiler.stop.nil?
        Profiler.start(**SIGNALS)
        sampled = sampling?
        worker.stop
        saved = Dir["\#{home}/profiles/*"].any? { samples_in(Profiler::Profile.load(_1), "probe").any? }
        writer.write([inherited, sampled, saved].join(" "))
      end
      writer.close
      reader.read
    RUBY
  end
end
