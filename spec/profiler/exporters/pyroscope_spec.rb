# frozen_string_literal: true

RSpec.describe Profiler::Exporters::Pyroscope do
  include_context "with a directory and a log"
  include ExportedProfiles

  let(:server) { PyroscopeServer.new }

  after { server.close }

  def export(profile = full_profile, **options) = described_class.new(url: server.url, **options).call(profile)

  def samples(name) = server.uploads_of(name).flat_map { |upload| upload.pprof.samples }

  it "sends CPU, wall time and memory under the profile types that Grafana knows" do
    export
    expect(server.uploads.map(&:profile_types)).to eq(
      [["process_cpu:cpu:nanoseconds:cpu:nanoseconds"], ["wall:wall:nanoseconds:wall:nanoseconds"],
       %w[alloc_objects:count alloc_space:bytes inuse_objects:count inuse_space:bytes rss_growth:bytes]
         .map { |type| "memory:#{type}:space:bytes" }]
    )
    expect(server.uploads.flat_map { |upload| upload.pprof.types.map { |type, _| upload.pprof.total(type) } })
      .to eq([34, 534, 100, 4000, 10, 400, 4096])
  end

  it "sends delay as Go's mutex profile" do
    labels = { "holds" => "lock", "trace endpoint" => "GET /" }
    export(recent_profile(sample_types: { delay: "nanoseconds" }) { _1.sample(["A#b"], delay: 7, labels:) })
    expect(server.uploads.map(&:profile_types)).to eq([["mutex:delay:nanoseconds:contentions:count"]])
    expect(samples("mutex").map(&:labels)).to eq([{ "holds" => "lock", "span_name" => "GET /" }])
  end

  it "sends labels as text, with the root span's id in hex" do
    export
    expect(samples("wall").map(&:labels)).to include(
      { "state" => "running", "span_id" => "fffffffffffffffe", "span_name" => "GET /a,b{c}=d\ne" },
      { "state" => "blocked", "shard" => "12" }
    )
    expect(samples("memory").map(&:labels)).to eq([{ "allocation_class" => "String" }])
  end

  it "sends the waits of fibers as a profile type of their own, so that wall time stays the threads'" do
    profile = recent_profile do |builder|
      builder.sample(["A#select"], wall: 9, labels: { "state" => "blocked" })
      fiber = { "state" => "waiting in a fiber", "trace endpoint" => "GET /" }
      10_000.times { builder.sample(["A#b"], wall: 8, labels: { **fiber, "end_timestamp_ns" => _1 + 1 }) }
    end
    export(profile)
    expect(server.uploads.flat_map(&:profile_types))
      .to eq(%w[wall fiber_wait].map { "wall:#{_1}:nanoseconds:wall:nanoseconds" })
    expect(samples("wall").map { [*_1.amounts.values, _1.labels["span_name"]] })
      .to eq([[9, 0, nil], [0, 80_000, "GET /"]])
  end

  it "sends the trace's id, and makes no series of a statement or of one request" do
    own = { "trace id" => "a" * 32, "statement" => "SELECT ?", "slow request duration_ns" => 9, "ractor id" => 2 }
    profile = recent_profile(sample_types: %i[cpu queries]) do |builder|
      builder.sample(["A#b"], cpu: 1, labels: { **own, "trace_id" => "b" * 32 })
      builder.sample(["A#b"], queries: 1, labels: { "statement" => "SELECT ?", "request duration_ns" => 9 })
    end
    export(profile)
    expect(samples("process_cpu").map(&:labels)).to eq([{ "trace_id" => "a" * 32 }])
  end

  it "leaves out the statement of a query that began in an earlier window, and keeps a program's own trace_id" do
    labels = { "statement" => "SELECT ?", "trace_id" => "b" * 32 }
    export(recent_profile { |builder| builder.sample(["A#b"], cpu: 1, labels:) })
    expect(samples("process_cpu").map(&:labels)).to eq([labels.slice("trace_id")])
  end

  it "makes no more series for a cluster than for one thread, and loses no worker's window" do
    started_at = Time.now
    (1..8).each do |worker|
      allow(Profiler.const_get(:Real)).to receive(:pid).and_return(4000 + worker)
      export(recent_profile(sample_types: ExportedProfiles::ALL_TYPES, started_at:) do |builder|
        [*1..3].product([*1..10], ["running", "blocked", "waiting for gvl"]) do |thread, endpoint, state|
          labels = { "thread name" => "puma #{thread}", "trace endpoint" => "GET /#{endpoint}", "pid" => worker }
          builder.sample(["A#b"], cpu: 1, wall: 1, labels: { **labels, "state" => state })
          builder.sample(["A#b"], alloc_objects: 1, labels: { **labels, "allocation class" => "Class#{thread}" })
        end
      end)
    end
    expect(server.series.map { _1.first[/\w+/] }.tally).to eq("process_cpu" => 10, "wall" => 30, "memory" => 15)
    expect(samples("process_cpu").sum { _1.amounts["cpu"] }).to eq(8 * 90)
  end

  it "still sends wall time and memory, once each, when CPU is over the limit on series" do
    server.script.push(429, 429, 429, 429)
    expect { export(backoff: 0) }.to raise_error(Profiler::Exporters::Unavailable, /answered 429/)
    expect([server.requests.size, server.uploads.map { _1.profile_types.first[/\w+/] }]).to eq([5, ["memory"]])
  end

  it "files a long window under its end, and says so" do
    ended_at = Time.at(Time.now.to_i)
    day = { started_at: ended_at - 86_400, duration_ns: 86_400 * (10**9) }
    export(recent_profile(**day) { |builder| builder.sample(["A#b"], cpu: 1) })
    expect(server.uploads.map { (_1.pprof.time_ns / 1e9) - ended_at.to_i }).to match([be_between(0, 10)])
    expect(log.string).to include("over an hour ago")
  end

  it "says why an old profile is refused" do
    old = recent_profile(started_at: Time.now - 7200) { |builder| builder.sample(["A#b"], cpu: 1) }
    expect { export(old) }.to raise_error(Profiler::Exporters::Rejected, /400. The profile is over an hour old/)
  end

  it "keeps a service and tags inside their fields" do
    export(service: "my shop{x=1}", tags: { "a,b": "1,c=2}\n3", __name__: "x", "9": "é".encode("UTF-16LE"), pid: nil })
    expect(server.uploads.first).to have_attributes(
      service: "my_shop_x_1_",
      tags: { "a_b" => "1_c_2__3", "_name__" => "x", "_9" => "é" }
    )
  end

  it "fits the user's labels into the server's rules, and logs those that it leaves out" do
    labels = { "a b" => "é" * 2000, "a_b" => "2", "span_id" => "3", **(1..40).to_h { |n| ["k#{n}", n] } }
    profile = recent_profile do |builder|
      builder.sample(["A#b"], cpu: 1, labels: { **ExportedProfiles::THREAD, **ExportedProfiles::TRACE, **labels })
    end
    export(profile, tags: (1..12).to_h { |n| ["t#{n}", n] })
    expect(samples("process_cpu").first.labels).to include("a_b" => "é" * 1024, "k1" => "1")
    expect(log.string).to include("not sent to Pyroscope", "a_b")
  end

  it "splits a profile with too many samples or bytes, and loses nothing" do
    profile = recent_profile do |builder|
      16_001.times { |n| builder.sample(["A#a#{n % 200}", "A#b#{n / 200}"], cpu: 2) }
      1100.times { |n| builder.sample(["A#c"], wall: 3, labels: { "query" => n.to_s.ljust(2000, "x") }) }
    end
    export(profile)
    expect(samples("process_cpu").sum { |sample| sample.amounts["cpu"] }).to eq(32_002)
    expect(samples("wall").sum { |sample| sample.amounts["wall"] }).to eq(3300)
  end

  it "keeps both ends of a stack that is too deep" do
    export(recent_profile { |builder| builder.sample(["A#leaf", *["A#again"] * 1020, "A#root"], cpu: 1) })
    expect(samples("process_cpu").first.stack.uniq).to eq(["A#leaf", "A#again", "(truncated)", "A#root"])
  end

  it "sends the other parts when one is refused" do
    server.script << 400
    expect { export }.to raise_error(Profiler::Exporters::Rejected)
    expect(server.uploads.size).to eq(2)
  end

  it "sends the windows of a worker with every feature on" do
    exporter = described_class.new(url: server.url)
    worker = Profiler::Worker.new(exporter:, allocations: true, heap: true, timeline: true).start
    Profiler.with_trace(root_span_id: 1, span_id: 2, endpoint: "GET /") { burn(0.1) }
    GC.start
    expect([worker.stop.stats[:exported_windows], server.refusals]).to eq([1, []])
    expect(samples("process_cpu").map(&:labels)).to include(include("span_id" => "0000000000000001"))
  end

  context "with an account" do
    let(:server) { PyroscopeServer.new(credentials: "123:sé:cret", tenant: "team-a") }

    it "sends Basic authentication and the tenant" do
      export(username: 123, password: "sé:cret", tenant: "team-a")
      expect(server.uploads.size).to eq(3)
    end
  end

  { tenant: "a\r\nX-Evil: 1", service: " ", tags: { span_id: 1 }, timeout: 0, retries: -1 }.each do |name, value|
    it "refuses #{name}: #{value.inspect}" do
      expect { export(**{ name => value }) }.to raise_error(ArgumentError, /\A#{name} must/)
    end
  end
end
