# frozen_string_literal: true

require "json"
require "open3"
require "stringio"
require "tmpdir"

RSpec.describe "The Firefox Profiler format" do
  include WorkerHelpers

  def ms(count) = count * 1_000_000
  def at(time, labels) = labels.merge("end_timestamp_ns" => ProfileBuilder::START_NS + ms(time))
  def document(profile) = JSON.parse(StringIO.new.tap { profile.write(_1, format: :firefox) }.string)
  def threads(profile) = document(profile)["threads"]

  # Yields a lambda that asks the Firefox Profiler's own loader about the profile.
  # Its `load` command gives the daemon only 500 ms to start, so the daemon is started here.
  def in_firefox_profiler(profile, name)
    Dir.mktmpdir do |directory|
      profile.write(path = File.join(directory, name))
      environment = { "PROFILER_CLI_SESSION_DIR" => directory }
      daemon = spawn(environment, "profiler-cli", "--daemon", path, "--session", "spec", out: File::NULL)
      wait_for { File.exist?(File.join(directory, "spec.json")) }
      yield ->(*command) { ask_daemon(environment, command) }
    ensure
      Process.kill("KILL", daemon) && Process.wait(daemon) if daemon
    end
  end

  def ask_daemon(environment, command)
    output = status = nil
    wait_for do
      output, status = Open3.capture2e(environment, "profiler-cli", *command, "--session", "spec", "--json")
      status.success? || !output.match?(/loading/i)
    end
    expect(status).to be_success, output
    JSON.parse(output)
  end

  let(:main) { { "thread id" => 1, "thread name" => "main" } }
  let(:timeline) do
    ProfileBuilder.build do |builder|
      builder.sample(["é a.rb:1", "run a.rb:9"], wall: ms(9), cpu: ms(9), labels: at(59, main))
      builder.sample(["wait", "run a.rb:8"], wall: ms(50), labels: at(50, main.merge("state" => "waiting for gvl")))
      builder.sample(["run a.rb:9"], wall: ms(9), cpu: ms(3), labels: at(200, main))
      builder.sample([], wall: ms(9), cpu: ms(4), labels: at(59, "thread id" => 2))
      builder.gc_event(end_timestamp_ns: ProfileBuilder::START_NS + ms(55), duration_ns: ms(2), labels: main)
    end
  end

  it "starts each sample at its time, and charges no CPU to a gap" do
    expect(threads(timeline).first["samples"]).to include(
      "time" => [0, 50, 59, 191, 200], "weight" => [50, 9, 0, 9, 0], "threadCPUDelta" => [0, 0, ms(9), 0, ms(3)]
    )
  end

  it "colours a wait for a core on its own" do
    waiting = ProfileBuilder.build { _1.sample(["a a.rb:1"], wall: 1, labels: { "state" => "waiting for cpu" }) }
    category = threads(waiting).dig(0, "frameTable", "category", 0)
    expect(document(waiting).dig("meta", "categories", category, "name")).to eq "Waiting for CPU"
  end

  it "keeps samples without a time off the thread's own track" do
    untimed = ProfileBuilder.build { _1.sample(["a"], wall: 1, labels: main) }
    expect(threads(Profiler::Profile.merge([timeline, untimed])).map { _1["name"] })
      .to eq ["main", "main (not in time order)", "thread 2"]
  end

  it "shows threads, CPU, methods and markers in the real loader", :node24, :tools do
    in_firefox_profiler(timeline, "app.json.gz") do |ask|
      expect(ask.call("profile", "info")["processes"].first["threads"].map { _1.values_at("name", "cpuMs") })
        .to eq [["main", 12], ["thread 2", 4]]
      methods = ask.call("thread", "samples")["topFunctionsByTotal"]
      expect(methods.map { _1.values_at("name", "totalSamples", "selfSamples") })
        .to eq [["run", 68, 9], ["wait", 50, 50], ["é", 9, 9]]
      markers = ask.call("thread", "markers")["byType"].to_h { [_1["markerName"], _1["topMarkers"].first] }
      expect(markers).to match("Waiting for GVL" => include("start" => 0, "duration" => 50),
                               "Minor GC" => include("start" => 53, "duration" => 2, "label" => "newobj"))
    end
  end

  it "shows threads that only wait, and of very many threads the busiest and the longest" do
    profile = ProfileBuilder.build do |builder|
      (1..200).each { |id| builder.sample(["a"], wall: 1000 - id, cpu: id / 200, labels: { "thread id" => id }) }
    end
    expect([timeline, profile].map { document(_1).dig("meta", "initialVisibleThreads") }).to eq [[0, 1], [*0...50, 199]]
  end

  context "with 10,000 waiting fibers" do
    let(:profile) do
      ProfileBuilder.build(duration_ns: ms(1000)) do |builder|
        builder.sample(["select"], wall: ms(1000), labels: at(1000, main))
        10_000.times do |fiber|
          labels = at(1000, main.merge("state" => "waiting in a fiber", "span id" => fiber + 1))
          builder.sample([fiber < 2500 ? "query" : "sleep", "task"], wall: ms(800), labels:)
        end
      end
    end

    it "sums their waits on one track, which is no longer than the thread's" do
      expect(threads(profile).map { [_1["name"], *_1["samples"].values_at("time", "weight")] }).to eq(
        [["main", [0, 1000], [1000, 0]], ["main (fibers' waits, summed)", [0, 750, 1000], [6_000_000, 2_000_000, 0]]]
      )
    end

    it "adds them up in the real loader", :node24, :tools do
      in_firefox_profiler(profile, "fibers.json") do |ask|
        methods = ask.call("thread", "samples", "--thread", "t-1")["topFunctionsByTotal"]
        expect(methods.map { _1.values_at("name", "totalSamples") })
          .to eq [["task", 8_000_000], ["sleep", 6_000_000], ["query", 2_000_000]]
      end
    end
  end

  it "shows a profile without times or threads in the real loader", :node24, :tools do
    heap = ProfileBuilder.build(sample_types: [:inuse_space]) { _1.sample(%w[leaf root], inuse_space: 640) }
    in_firefox_profiler(heap, "heap.json") do |ask|
      expect(ask.call("thread", "samples")).to include("weightType" => "bytes",
                                                       "heaviestStack" => include("selfSamples" => 640))
    end
  end

  it "opens an empty profile in the real loader", :node24, :tools do
    in_firefox_profiler(ProfileBuilder.build, "empty.json") do |ask|
      expect(ask.call("thread", "samples")).to include("friendlyThreadName" => "no samples", "topFunctionsBySelf" => [])
    end
  end
end
