# frozen_string_literal: true

RSpec.describe "labels and traces", :collector do
  include Workload

  trace_keys = ["local root span id", "span id", "trace endpoint"]

  # The values of these labels on the samples that hold most of a method's time.
  def labels_of(profile, method, *keys)
    groups = samples_in(profile, method).group_by { |sample| sample.labels.values_at(*keys) }
    groups.max_by { |_, samples| samples.sum { |sample| sample.values[:wall] } }.first
  end

  it "nests labels, on and off the CPU, and restores them after an exception" do
    profile = Profiler.profile do
      Profiler.with_labels(tenant: "acme", plan: :free) do
        Profiler.with_labels("plan" => "paid", shard: 3) { job.query(0.06) && raise(IOError) }
      rescue IOError
        job.parse(0.06)
      end
      job.render(0.06)
    end
    expect(%i[query parse render].map { |method| labels_of(profile, method, "tenant", "plan", "shard") })
      .to eq([%w[acme paid 3], ["acme", "free", nil], [nil, nil, nil]])
  end

  it "keeps labels from a fiber that is transferred to, and to the text that they had" do
    value = +"before"
    profile = Profiler.profile do
      Profiler.with_labels(note: value) do
        value.replace("after")
        Fiber.new { job.parse(0.06) }.transfer
        job.render(0.06)
      end
    end
    expect([labels_of(profile, :parse, "note"), labels_of(profile, :render, "note")]).to eq([[nil], ["before"]])
  end

  it "keeps the labels of a fiber that was suspended before the start" do
    fiber = Fiber.new { Profiler.with_labels(owner: "fiber") { Fiber.yield || job.parse(0.05) } }.tap(&:resume)
    profile = Profiler.profile(interval_ms: 1) { Profiler.with_labels(owner: "main") { fiber.resume } }
    expect(samples_in(profile, :parse).map { _1.labels["owner"] }.uniq).to eq(["fiber"])
  end

  # Runs the block with a copy of a labelled fiber's variables, as Rails runs a streamed action on a thread of its pool.
  def with_copied_locals(tenant)
    locals = Thread.new { Profiler.with_labels(tenant:) { Thread.current.keys.to_h { [_1, Thread.current[_1]] } } }
    locals.value.each { |key, value| Thread.current[key] = value }
    yield
    locals.value.each_key { |key| Thread.current[key] = nil }
  end

  it "follows labels that a thread copies and clears with the other fiber-local variables, from the first sample on" do
    profile = Profiler.profile(interval_ms: 1) do
      Thread.new do
        Profiler.with_labels(tenant: "own") { job.descend(1) { Workload.burn(0.02) } }
        with_copied_locals("acme") { job.parse(0.02) || Profiler.with_labels(step: 2) { nil } }
        job.render(0.02)
        with_copied_locals("initech") { job.query(0.04) && job.mixed(0.02) }
        job.fetch(0.04)
      end.join
    end
    tenants = %i[descend parse render query mixed fetch].map { samples_in(profile, _1).map { |s| s.labels["tenant"] } }
    expect(tenants.map(&:uniq)).to eq([["own"], ["acme"], [nil], ["initech"], ["initech"], [nil]])
  end

  it "labels a thread that has waited since before the start" do
    gate = Queue.new
    thread = Thread.new { Profiler.with_labels(role: "idle") { job.pop(gate) } }
    Thread.pass until gate.num_waiting == 1
    expect(labels_of(Profiler.profile { job.query(0.05) }, :pop, "role")).to eq(["idle"])
  ensure
    gate.close
    thread.join
  end

  it "gives the block's value, with no session too" do
    expect([Profiler.with_labels(a: 1) { 2 }, Profiler.with_trace(endpoint: "GET", &:endpoint)]).to eq([2, "GET"])
  end

  it "refuses what cannot be a label or an id" do
    expect { Profiler.with_labels(state: "CA") { nil } }.to raise_error(ArgumentError, /"state" is reserved/)
    expect { Profiler.with_labels((1..65).to_h { [_1, 1] }) { nil } }.to raise_error(ArgumentError, /at most 64/)
    expect { Profiler.with_trace(span_id: -1) { nil } }.to raise_error(ArgumentError, /span_id/)
    expect { Profiler.with_trace(root_span_id: 2**64) { nil } }.to raise_error(ArgumentError, /root_span_id/)
  end

  it "carries all 64 bits of the ids, and only when both are set" do
    profile = Profiler.profile do
      Profiler.with_trace(root_span_id: (2**64) - 1, span_id: 2**63, endpoint: "") { job.parse(0.06) }
      Profiler.with_trace(root_span_id: 1, span_id: 0, endpoint: "GET") { job.render(0.06) }
    end
    expect(labels_of(profile, :parse, *trace_keys)).to eq([(2**64) - 1, 2**63, nil])
    expect(labels_of(profile, :render, *trace_keys)).to eq([nil, nil, "GET"])
    expect(Profiler.stats[:unique_stacks_with_trace]).to be_between(1, Profiler.stats[:unique_stacks] - 1)
  end

  it "gives all of a root span's samples its latest endpoint" do
    profile = Profiler.profile do
      Profiler.with_trace(root_span_id: 7, span_id: 1, endpoint: "GET") do
        job.parse(0.06)
        Thread.new { Profiler.with_trace(root_span_id: 7, span_id: 2) { _1.endpoint = "GET /users/:id" } }.join
        Profiler.with_trace(span_id: 3) { job.query(0.06) }
      end
      Profiler.with_trace(endpoint: "POST") { |trace| job.render(0.06) || (trace.endpoint = "POST /orders") }
    end
    expect(%i[parse query render].map { |method| labels_of(profile, method, *trace_keys) })
      .to eq([[7, 1, "GET /users/:id"], [7, 3, "GET /users/:id"], [nil, nil, "POST /orders"]])
  end

  it "keeps time, and bounds memory, when label values never repeat" do
    stats = nil
    truth = nil
    started = Workload.cpu
    profile = Profiler.profile(interval_ms: 0.1, threads: :current) do
      truth = clocked do
        (1..).each do |count|
          Profiler.with_labels((1..8).to_h { |key| [key, "#{key} #{count}".ljust(1000)] }) { job.parse(0.0002) }
          break if (stats = Profiler.stats)[:dropped_samples] > 100
        end
      end
    end
    at_most = Workload.cpu - started
    expect(stats[:memory_bytes]).to be < 8_000_000
    expect(samples_in(profile, :parse, "labels dropped" => "true")).not_to be_empty
    expect(profile.totals[:cpu] / 1e9).to be_between(truth[:cpu] * 0.98, at_most)
  end
end
