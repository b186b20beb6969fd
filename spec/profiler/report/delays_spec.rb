# frozen_string_literal: true

RSpec.describe "blame for waits" do
  include ReportData

  def sentence_about(setup, hold, run: "Thread.new", finish: "each(&:join)", around: "tap")
    source = <<~RUBY
      require "profiler"
      #{setup}
      def request(endpoint) = #{run} { Profiler.with_trace(endpoint:) { #{hold} { yield } } }
      Profiler.profile(out: "out.pb.gz", interval_ms: 2) do
        #{around} do
          slow = request("Slow#show") { $holds = true; sleep 0.4 } # holds
          sleep 0.001 until $holds
          [slow, *Array.new(3) { request("Quick#show") { nil } }].#{finish}
        end
      end
    RUBY
    report = report_of(profile_of_file(source))
    waited_ns = 3 * report[:requests].find { _1[:count] == 3 }[:mean_ns]
    expect(report[:delays].first)
      .to include(line: line_of(source, "holds"), call: "Kernel#sleep", value: be_within(35).percent_of(waited_ns))
    report[:notes].first.sub(/\S*app.rb:\d+/, "app.rb").sub(/[\d.]+ m?s/, "T")
  end

  describe "of the GVL" do
    def report_on(comments: [], **waiter)
      report_text(ProfileBuilder.build(sample_types: { cpu: "nanoseconds", wall: "nanoseconds", delay: "nanoseconds" },
                                       comments:) do |builder|
        hog = { "thread id" => 1, "trace endpoint" => "Hog" }
        builder.sample(["Hog#a app.rb:3"], cpu: 10**9, wall: 10**9, labels: { **hog, "state" => "running" })
        { 3 => 6, 4 => 4 }.each do |line, tenths|
          builder.sample(["Hog#a app.rb:#{line}"], delay: tenths * (10**8), labels: { **hog, "holds" => "gvl" })
        end
        builder.sample(waiter.fetch(:frames), wall: 10**9, labels: { "thread id" => 2, **waiter.fetch(:labels) })
      end).gsub(/\s+/, " ")
    end

    let(:victim) { { frames: ["File.file?", "Victim#b app.rb:9"], labels: { "trace endpoint" => "Victim" } } }

    it "names the holder, and not the victim's last call" do
      victim[:labels]["state"] = "waiting for gvl"
      text = report_on(**victim)
      expect(text).to include("Hog holds the GVL, which made other requests wait 1.00 s, 600 ms of it at app.rb:3.")
      expect(text[/by self.*by total/]).to include("1.00 s 50.0% (waiting for the GVL)")
      expect(text[/by self.*by total/]).not_to include("File.file?")
    end

    it "does not say that delay has too few samples, since its rows count none" do
      types = { samples: "count", wall: "nanoseconds", delay: "nanoseconds" }
      profile = ProfileBuilder.build(sample_types: types) do |builder|
        builder.sample(["Hog#a app.rb:3"], samples: 200, wall: 2 * (10**9))
        builder.sample(["Hog#a app.rb:3"], delay: 10**9, labels: { "holds" => "gvl" })
      end
      expect(text = report_text(profile, "--metric", "delay")).to include("Hog#a")
      expect(text).not_to include("Too few")
    end

    [{ name: "Kernel#class", file: "<internal:kernel>", line: 20 },
     { name: "deflate", file: "deflate.c", line: 20, address: 1, library: "libz.so" }].each do |leaf|
      it "gives #{leaf[:name]} no place, since the viewer has no such line to open" do
        profile = ProfileBuilder.build(sample_types: { wall: "nanoseconds", delay: "nanoseconds" }) do |builder|
          builder.sample([leaf, "Pool#run /gems/pool-1.0/lib/pool.rb:2"], delay: 10**9, labels: { "holds" => "gvl" })
          builder.sample(victim[:frames], wall: 10**9, labels: { **victim[:labels], "state" => "waiting for gvl" })
        end
        expect(report_text(profile)).to include("#{leaf[:name]} holds the GVL, which made")
      end
    end

    it "says what Ruby 3.1 cannot tell" do
      victim[:labels]["state"] = "blocked"
      expect(report_on(comments: ["not measured: waiting for gvl"], **victim)).to include("Hog holds", "Ruby 3.1")
    end

    it "blames nobody for the waits of a thread that polls for work" do
      poller = ["Kernel#sleep", "Pool#reap /gems/pool-1.0/lib/pool.rb:2"]
      expect(report_on(frames: poller, labels: { "state" => "waiting for gvl" })).not_to include("holds")
    end
  end

  it "says who holds a lock" do
    expect(sentence_about("LOCK = Mutex.new", "LOCK.synchronize"))
      .to eq "Slow#show holds a lock at app.rb, which made other requests wait T."
  end

  it "says which fiber holds a lock that fibers wait for", :tools do
    setup = "#{BundledGems.activate("async")}require 'async'; LOCK = Mutex.new"
    expect(sentence_about(setup, "LOCK.synchronize", run: "Async", finish: "each(&:wait)", around: "Sync"))
      .to eq "Slow#show holds a lock at app.rb, which made other requests wait T."
  end

  it "says who holds a connection of the connection_pool gem", :tools do
    setup = "#{BundledGems.activate("connection_pool")}require 'connection_pool'"
    expect(sentence_about("#{setup}; POOL = ConnectionPool.new(size: 1) { 1 }", "POOL.with"))
      .to eq "Slow#show holds a pool's connection at app.rb, which made other requests wait T."
  end

  { thread: {}, fiber: { run: "Async", finish: "each(&:wait)", around: "Sync" } }.each do |level, options|
    it "says which #{level} holds Active Record's connection", :tools, if: Gem.loaded_specs.key?("activerecord") do
      setup = <<~RUBY
        #{BundledGems.activate("activerecord", "sqlite3", "async")}%w[active_record async].each { require _1 }
        ActiveSupport::IsolatedExecutionState.isolation_level = :#{level}
        ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:", pool: 1).with_connection { _1 }
      RUBY
      expect(sentence_about(setup, "ActiveRecord::Base.with_connection", **options))
        .to eq "Slow#show holds a pool's connection at app.rb, which made other requests wait T."
    end
  end
end
