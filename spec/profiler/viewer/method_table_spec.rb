# frozen_string_literal: true

RSpec.describe "The viewer's method table", :tools do
  include_context "with the viewer"

  let(:profile) do
    build(sample_types: %i[cpu wall alloc_objects inuse_space]) do |builder|
      main = { "thread id" => 1, "thread name" => "main" }
      pool = { "thread id" => 2, "thread name" => "pool" }
      builder.sample(%w[parse run], cpu: 30 * ms, wall: 30 * ms, alloc_objects: 12_000, inuse_space: 3 << 20,
                                    labels: { **main, "state" => "running", "tenant" => "a=b" })
      builder.sample(%w[query run], wall: 1500 * ms, labels: { **pool, "state" => "blocked", "span id" => (2**64) - 1 })
      builder.sample(%w[run], cpu: 10 * ms, wall: 10 * ms, labels: { **pool, "state" => "running" })
    end
  end

  it "gives self and total, sorted by the chosen column" do
    show(profile, metric: :cpu)
    expect(method_table.to_a).to eq [["parse", ["30 ms", "30 ms"]], ["run", ["10 ms", "40 ms"]]]
    orders = %w[Total Total Method Method].map do |column|
      browser.click("th [value=#{column}]")
      method_table.keys.first
    end
    expect(orders).to eq %w[run parse parse run]
  end

  it "switches between CPU, wall, allocations and heap" do
    show(profile, metric: :cpu)
    expect(browser.texts("#metrics button")).to eq ["CPU", "Wall", "Allocations", "Heap bytes"]
    expect(Array.new(4) { browser.press("m") && total }).to eq ["1.54 s", "12,000", "3 MiB", "40 ms"]
  end

  it "filters by thread and state" do
    show(profile, metric: :cpu)
    browser.click("#metrics [value=wall]")
    browser.choose("#thread", "pool #2")
    expect(method_table.keys).to eq %w[query run]
    browser.choose("#state", "running")
    expect(method_table).to eq("run" => ["10 ms", "10 ms"])
  end

  it "filters by any label, with every digit of a span id" do
    show(profile, metric: :cpu)
    browser.enter("#label", "tenant=a=b")
    expect(browser.text("#total")).to eq "30 ms CPU · 75.0% of the profile"
    browser.enter("#label", "span id=18446744073709551615")
    expect(browser.text("#empty p")).to start_with "No samples of CPU match tenant=a=b and span id="
    browser.click(".chip:first-child")
    browser.click("#metrics [value=wall]")
    expect(total).to eq "1.5 s"
  end

  it "tells threads with the same id in two processes apart" do
    show(Profiler::Profile.merge([7, 8].map { |pid| profile.with_labels("pid" => pid) }), metric: :cpu)
    browser.choose("#thread", "main #1 (pid 8)")
    expect(total).to eq "30 ms"
  end

  it "shows a long table a page at a time" do
    show(build { |builder| 250.times { |index| builder.sample(["method_#{index}"], cpu: index + 1) } })
    expect { browser.click("#more-methods") }.to change { method_table.size }.from(200).to(250)
  end
end
