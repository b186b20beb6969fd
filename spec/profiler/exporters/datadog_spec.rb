# frozen_string_literal: true

require "time"

RSpec.describe Profiler::Exporters::Datadog do
  include_context "with a directory and a log"
  include ExportedProfiles

  let(:agent) { DatadogAgent.new }
  let(:files) { Profiler.const_get(:Real)::File }
  let(:upload) { agent.uploads.fetch(0) }

  before { stub_const("ENV", {}) }
  after { agent.close }

  def export(profile = full_profile, **options) = described_class.new(url: agent.url, **options).call(profile)

  it "sends one profile with Datadog's sample types" do
    export
    expect(upload.pprof.types.to_h { |type, _| [type, upload.pprof.total(type)] }).to eq(
      "cpu-time" => 34, "cpu-samples" => 3, "wall-time" => 534,
      "alloc-samples" => 100, "alloc-size" => 4000, "heap-live-samples" => 10, "heap-live-size" => 400
    )
  end

  it "sends Datadog's labels" do
    export
    expect(upload.pprof.samples.map(&:labels)).to include(
      { "thread id" => "7", "thread name" => "puma 1", "state" => "had cpu", **ExportedProfiles::TRACE },
      include("state" => "sleeping", "shard" => "12"), include("allocation class" => "String")
    )
  end

  it "sends a wait for a core as Datadog's general wait" do
    export(recent_profile { |builder| builder.sample(["A#b"], wall: 8, labels: { "state" => "waiting for cpu" }) })
    expect(upload.pprof.samples.map(&:labels)).to eq [{ "state" => "waiting" }]
  end

  it "tells real waits apart as Datadog's own client does" do
    lock = Monitor.new.tap(&:enter)
    mutex = Mutex.new.tap(&:lock)
    sockets = UNIXSocket.pair
    waits = { sleep: -> { sleep }, mutex: -> { mutex.synchronize { nil } }, monitor: -> { lock.enter },
              readable: -> { sockets[0].wait_readable }, queue: -> { Mutex.new.synchronize { Queue.new.pop } },
              recv: -> { sockets[1].recv(1) }, join: -> { Thread.list.find { _1.name == "sleep" }.join } }
    threads = waits.map { |name, wait| Thread.new(&wait).tap { _1.name = name.to_s } }
    wait_for { threads.all?(&:stop?) }
    export(Profiler.profile(threads:) { sleep 0.05 })

    longest_last = upload.pprof.samples.sort_by { _1.amounts["wall-time"] }
    states = longest_last.to_h { _1.labels.values_at("thread name", "state") }
    expect(states).to eq("sleep" => "sleeping", "mutex" => "blocked", "monitor" => "blocked", "join" => "blocked",
                         "readable" => "network", "recv" => "network", "queue" => "waiting")
  ensure
    threads&.each(&:kill)&.each(&:join)
    sockets&.each(&:close)
  end

  it "sums the waits of fibers on a thread of their own, off the timeline" do
    profile = recent_profile do |builder|
      builder.sample(["A#select"], wall: 9, labels: { "thread id" => 7, "state" => "blocked", "end_timestamp_ns" => 9 })
      fiber = { "thread id" => 7, "state" => "waiting in a fiber", "trace endpoint" => "GET /" }
      10_000.times { builder.sample(["A#b"], wall: 8, labels: { **fiber, "end_timestamp_ns" => _1 + 1 }) }
    end
    export(profile)
    expect(upload.pprof.samples.map { [*_1.amounts.values_at("wall-time", "timeline"), _1.labels] }).to contain_exactly(
      [9, 0, { "thread id" => "7", "state" => "waiting", "end_timestamp_ns" => 9 }],
      [80_000, 0, { "thread id" => "fibers", "thread name" => "(waiting fibers)", "state" => "waiting",
                    "trace endpoint" => "GET /" }]
    )
  end

  it "counts the requests of each endpoint" do
    export(Profiler.profile { %w[a é a].each { |endpoint| Profiler.with_trace(endpoint:) { sleep 0.001 } } })
    export
    expect(agent.uploads.map { _1.event["endpoint_counts"] }).to eq([{ "a" => 2, "é" => 1 }, nil])
  end

  it "says which files are libraries" do
    export
    owner = ->(file) { upload.libraries.find { |library| library["paths"].any? { file.start_with?("#{_1}/") } } }
    expect(owner[RSpec.method(:configure).source_location.first])
      .to include("kind" => "library", "name" => "rspec-core", "version" => RSpec::Core::Version::STRING)
    expect(owner[$LOADED_FEATURES.grep(%r{/random/formatter\.rb\z}).first]).to include("name" => "stdlib")
  end

  it "sends the wait for the GVL as a metric, where it was measured" do
    [[], ["not measured: waiting for gvl"]].each do |comments|
      export(recent_profile(comments:) do |builder|
        [1, 2].each { builder.sample(["A#b"], wall: 8, labels: { "thread id" => _1, "state" => "waiting for gvl" }) }
      end)
    end
    expect(agent.uploads.map(&:metrics)).to eq([{ "ruby_global_lock_wait_time_total" => 16 }, {}])
  end

  it "describes the program, with no variable but those that tune the GC" do
    ENV.update("RUBY_GC_MALLOC_LIMIT" => "9", "SECRET" => "x")
    export(service: "shop")
    expect(upload.event["info"]).to include(
      "runtime" => include("version" => RUBY_VERSION, "gc_tuning" => { "RUBY_GC_MALLOC_LIMIT" => "9" }),
      "application" => include("service" => "shop"), "platform" => include("kernel_release" => `uname -r`.chomp)
    )
  end

  it "has its worker record a timeline, unless an option says otherwise" do
    [{}, { timeline: false }].each do |options|
      worker = Profiler::Worker.new(exporter: described_class.new(url: agent.url), period: 0.05, **options).start
      wait_for { worker.stats[:exported_windows].positive? }
      worker.stop
    end
    by_worker = agent.uploads.group_by { _1.tags["runtime-id"] }.values
    expect(by_worker.map { _1.first.pprof.types.to_h.key?("timeline") }).to eq([true, false])
  end

  it "gives the timeline value to collections alone, with their cause and type" do
    export(recent_profile do |builder|
      builder.sample(["A#b"], wall: 8, labels: { "end_timestamp_ns" => 99 })
      builder.gc_event(end_timestamp_ns: 95, duration_ns: 3, reason: "malloc", major: true)
    end)
    expect(upload.pprof.samples.map { [*_1.amounts.values_at("wall-time", "timeline"), _1.labels] }).to contain_exactly(
      [8, 0, { "end_timestamp_ns" => 99 }],
      [0, 3, { "thread id" => "GC", "thread name" => "Garbage Collection", "state" => "had cpu", "event" => "gc",
               "gc cause" => "malloc()", "gc type" => "major", "end_timestamp_ns" => 95 }]
    )
  end

  it "takes the runtime id that it is given, or else the tracer's" do
    stub_const("Datadog::Core::Environment::Identity", Struct.new(:id).new("of-the-tracer"))
    export
    export(tags: { "runtime-id": "given" })
    expect(agent.uploads.map { _1.tags["runtime-id"] }).to eq(%w[of-the-tracer given])
  end

  it "gives the window's times to the nanosecond" do
    profile = full_profile
    export(profile)
    expect(upload.event.values_at("start", "end").map { Time.iso8601(_1) })
      .to eq([profile.started_at, profile.started_at + 1])
  end

  it "takes tags from arguments, then from DD_SERVICE and its like, then from DD_TAGS" do
    ENV.update("DD_TAGS" => "env:a, service:a, version:a, team:web, bare", "DD_ENV" => " b ", "DD_SERVICE" => "b",
               "DD_GIT_REPOSITORY_URL" => "https://me:secret@git.invalid/shop", "DD_EXTERNAL_ENV" => "it-false\nx")
    export(service: "c", tags: { region: :eu })
    expect(upload.tags).to include("version" => "a", "env" => "b", "service" => "c", "team" => "web", "region" => "eu",
                                   "git.repository_url" => "https://git.invalid/shop")
    expect(upload.headers).to include("datadog-external-env" => "it-false_x")
  end

  it "keeps each tag inside its field" do
    export(service: "a,env:evil\nb", tags: { ":k,x" => "v:", long: "é" * 200, process_id: 1, bytes: "\xFF".b })
    expect(upload.tags).to include("service" => "a_env:evil_b", "_k_x" => "v", "long" => "é" * 97, "bytes" => "\uFFFD",
                                   "process_id" => Process.pid.to_s)
  end

  def real_file = Profiler.const_get(:Real)::File

  it "names the container" do
    cgroup = "0::/system.slice/docker-#{"a" * 64}.scope\n"
    allow(files).to receive(:binread).with("/proc/self/cgroup").and_return(cgroup)
    export
    expect(upload.headers).to include("datadog-container-id" => "a" * 64, "datadog-entity-id" => "ci-#{"a" * 64}")
  end

  {
    "cgroup v2" => ["0::/\n", 1, "/sys/fs/cgroup/", "in-77"],
    "cgroup v1" => ["3:cpu:/\n2:blkio,memory:/a\n0::/\n", 1, "/sys/fs/cgroup/memory/a", "in-77"],
    "the host's namespace, which is no container" => ["0::/init.scope\n", 0xEFFFFFFB, "/sys/fs/cgroup/init.scope", nil]
  }.each do |name, (cgroups, namespace, folder, entity)|
    it "gives the entity id #{entity.inspect} under #{name}" do
      allow(files).to receive(:binread).with("/proc/self/cgroup").and_return(cgroups)
      { "/proc/self/ns/cgroup" => namespace, folder => 77 }.each do |path, ino|
        allow(files).to receive(:stat).with(path).and_return(instance_double(File::Stat, ino:))
      end
      export
      expect(upload.headers.values_at("datadog-container-id", "datadog-entity-id")).to eq([nil, entity])
    end
  end

  it "numbers the uploads, and gives a forked child its own runtime id", :forks do
    outcome = run_program(<<~RUBY, env: { "DD_TRACE_AGENT_URL" => agent.url })
      exporter = Profiler::Exporters::Datadog.new
      worker = Profiler::Worker.new(exporter:, allocations: true, heap: true, timeline: true).start.stop.start
      Process.wait(p(fork { burn(0.02); GC.start; worker.stop }))
    RUBY
    first, child, last = agent.uploads.map { |each| each.tags.values_at("process_id", "profile_seq", "runtime-id") }
    parent = outcome.status.pid.to_s
    expect([first, child,
            last]).to match([[parent, "0", last[2]], [outcome.out.strip, "0", String], [parent, "1", String]])
    expect(child[2]).not_to eq(first[2])
  end

  it "uses DD_AGENT_HOST, DD_TRACE_AGENT_PORT and DD_PROFILING_UPLOAD_TIMEOUT" do
    ENV.update("DD_AGENT_HOST" => "127.0.0.1", "DD_TRACE_AGENT_PORT" => " #{agent.port}",
               "DD_PROFILING_UPLOAD_TIMEOUT" => "0.1")
    agent.script << ->(_) { sleep }
    expect { described_class.new(retries: 0).call(full_profile) }
      .to raise_error(Profiler::Exporters::Unavailable, "#{agent.url}: timed out")
  end

  context "with a Unix socket" do
    let(:agent) { DatadogAgent.new(socket_path: File.join(directory, "apm.socket")) }

    it "sends the same request" do
      export
      expect(upload.pprof.total("wall-time")).to eq(534)
    end

    it "judges the reply in the same way" do
      agent.script.push(503, 403, ->(socket) { socket.write("-ERR secret\r\n") }, ->(_) { sleep })
      expect { export(backoff: 0) }.to raise_error(Profiler::Exporters::Rejected, "#{agent.url} answered 403")
      expect { export(retries: 0) }.to raise_error(Profiler::Exporters::Unavailable, /not HTTP\z/)
      expect { export(retries: 0, timeout: 0.1) }.to raise_error(Profiler::Exporters::Unavailable, /timed out/)
    end
  end
end
