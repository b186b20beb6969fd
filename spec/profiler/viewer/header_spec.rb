# frozen_string_literal: true

RSpec.describe "The viewer's header", :tools do
  include_context "with the viewer"

  let(:profile) do
    build(period_ns: 40 * ms, sample_types: %i[samples cpu wall alloc_objects]) do |builder|
      builder.sample(%w[work], samples: 4, cpu: 160 * ms, wall: 160 * ms, labels: { "state" => "running" })
      builder.sample(%w[sleep], samples: 200, wall: 8000 * ms, labels: { "state" => "blocked" })
      builder.sample(%w[work], samples: 0, alloc_objects: 3)
    end
  end

  def warning = browser.text("#too-few-samples")

  it "shows the interval" do
    show(profile)
    expect(browser.text("#about")).to start_with "1 s recorded · 40 ms interval"
  end

  it "says when the chosen measure and filters leave too few samples" do
    show(profile, metric: :cpu)
    expect(warning).to eq "Too few samples to trust (CPU 4): a share can be off by 50 percentage points."
    expect(%w[alloc_objects wall].map { browser.click("#metrics [value=#{_1}]").then { warning } }).to all be_nil
    browser.choose("#state", "running")
    expect(warning).to include "(Wall 4)"
  end

  it "counts samples by the interval where the profile has no count, and takes the smaller side of a diff" do
    short, long = [36, 9000].map { |time| build(sample_types: %i[cpu]) { _1.sample(%w[work], cpu: time * ms) } }
    show(long, baseline: short)
    expect(warning).to include "(CPU 4)"
  end

  it "names the request, its status and what it raised, as text" do
    show(profile, request: { method: "GET", path: "/orders?q=<b>\xFF", status: 500, error: "KeyError: <i>" })
    expect(browser.texts("#subject, #status, #error-title"))
      .to eq ["GET /orders?q=<b>\uFFFD", "500", "The application raised KeyError: <i>"]
  end

  it "begins a request's stacks below the server and the profiler" do
    outer = ["call /x/lib/profiler/rack.rb:2", "run /x/lib/profiler/integrations/profiled_request.rb:4", "serve s.rb:1"]
    show(build { _1.sample(["index app.rb:2", *outer], cpu: 9 * ms).sample(["take", *outer], cpu: ms) },
         request: { path: "/" })
    expect(browser.flame).to eq [%w[all], %w[index call], %w[take]]
  end
end
