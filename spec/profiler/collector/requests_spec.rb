# frozen_string_literal: true

RSpec.describe "counting requests", :collector do
  include Workload

  def requests_in(&) = Profiler.profile(&).totals[:requests]

  it "counts each trace that has an endpoint, also one that raises or is named late" do
    count = requests_in do
      1000.times { Profiler.with_trace(endpoint: "GET /a") { nil } }
      Profiler.with_trace(root_span_id: 1, span_id: 1) { |trace| trace.endpoint = "GET /b" }
      Profiler.with_trace(root_span_id: 2, span_id: 2) { nil }
      Profiler.with_trace(endpoint: "GET /c") { raise IOError }
    rescue IOError
      nil
    end
    expect(count).to eq(1002)
  end

  it "counts traces that share an endpoint once" do
    named_outside = requests_in { Profiler.with_trace(endpoint: "a") { Profiler.with_trace(span_id: 2) { nil } } }
    named_inside = requests_in { Profiler.with_trace(root_span_id: 1) { Profiler.with_trace(endpoint: "a") { nil } } }
    expect([named_outside, named_inside]).to eq([1, 1])
  end

  it "times a request by its outermost trace, wherever it is named" do
    profile = Profiler.profile do
      Profiler.with_trace(root_span_id: 1, span_id: 1) { sleep(0.05) && Profiler.with_trace(endpoint: "a") { nil } }
    end
    expect(profile.requests.map { _1.labels["request duration_ns"] }).to match [be > 49_000_000]
  end

  it "counts queries under the endpoint that their request ends with" do
    context = Profiler.const_get(:Context)
    profile = Profiler.profile do
      20_000.times do
        Profiler.with_trace(endpoint: "GET") { |trace| context.count_query("SELECT 1") || (trace.endpoint = "GET /a") }
      end
    end
    expect(profile.queries.to_h { [_1.labels["trace endpoint"], _1.values[:queries]] }).to eq("GET /a" => 20_000)
  end

  [nil, "GET"].each do |first|
    it "counts a long request's queries together, beside thousands of others, if it began as #{first.inspect}" do
      context = Profiler.const_get(:Context)
      others = -> { 20_000.times { Profiler.with_trace(endpoint: "short") { context.count_query("SELECT 1") } } }
      profile = Profiler.profile do
        Profiler.with_trace(endpoint: first) do |trace|
          3.times { context.count_query("SELECT 2") || Thread.new(&others).join }
          trace.endpoint = "long"
        end
      end
      keys = ["trace endpoint", "repeats in a request"]
      counts = profile.queries.map { [_1.values[:queries], *_1.labels.values_at(*keys)] }
      expect(counts).to contain_exactly([3, "long", 3], [60_000, "short", 1])
    end
  end

  it "has no such sample type without a request, nor for a thread that the session leaves out" do
    profile = Profiler.profile(threads: :current) { Thread.new { Profiler.with_trace(endpoint: "a") { nil } }.join }
    expect(profile.sample_types.map(&:name)).to eq(%i[samples cpu wall delay rss_growth])
  end

  it "keeps the stacks of each endpoint's three slowest requests apart" do
    took = nil
    profile = Profiler.profile(interval_ms: 1) do
      took = [0.02, 0.1, 0.02, 0.14, 0.06].map do |seconds|
        clocked { Profiler.with_trace(endpoint: "a") { job.query(seconds) } }[:wall]
      end
      Profiler.with_trace(endpoint: "b") { job.fetch(0.02) }
    end
    kept = ->(method) { samples_in(profile, method).filter_map { _1.labels["slow request duration_ns"] }.uniq }
    expect(kept[:query].map { _1 / 1e9 }.sort.zip(took.max(3).reverse)).to all(satisfy { |ours, own| ours <= own })
    expect(kept[:query].size).to eq(3)
    expect(kept[:query].min).to be >= 60_000_000
    expect(kept[:fetch].size).to eq(1)
  end
end
