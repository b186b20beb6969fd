# frozen_string_literal: true

RSpec.describe "The viewer's summary", :tools do
  include_context "with the viewer"
  include_context "with the command line"

  let(:ms) { 1_000_000 }
  let(:statement) { "SELECT * FROM users WHERE id < ? -- <img id=injected>" }
  let(:profile) do
    endpoint = { "trace endpoint" => "Orders#index" }
    web = { "thread id" => 1, "thread name" => "web", **endpoint }
    querying = { **web, "state" => "blocked", "statement" => statement, "slow request duration_ns" => 150 * ms }
    query = ["Base.find /x/gems/activerecord-8.0.1/lib/base.rb:4", "Order#user app/order.rb:7"]
    build(sample_types: %i[cpu wall requests queries]) do |builder|
      builder.sample(["Array#sort", "Order.all app/order.rb:2"],
                     cpu: 60 * ms, wall: 60 * ms, labels: { **web, "state" => "running" })
      builder.sample(query, wall: 140 * ms, labels: querying)
      builder.sample(query, queries: 40, labels: { **endpoint, "statement" => statement })
      [50, 150].each { builder.sample([], requests: 1, labels: { **endpoint, "request duration_ns" => _1 * ms }) }
      builder.sample(["Thread::Queue#pop", "Pool#work /x/gems/pool-1.0/lib/pool.rb:3"],
                     wall: 1000 * ms, labels: { "thread id" => 2, "thread name" => "pool", "state" => "blocked" })
    end
  end

  def table(id) = browser.rows("#summary-#{id}").map { |row| row.map { |cell| cell.join(" ") } }

  it "opens first, with the application's lines, its requests and queries, and its gems" do
    show(profile, at: "")
    expect(table(:cpu)).to eq [["60 ms 100.0%", "app/order.rb:2", "Order.all", "Array#sort (100%)"]]
    expect(table(:waiting)).to eq [["140 ms 100.0%", "app/order.rb:7", "Order#user", "Base.find (100%)"]]
    expect(table(:requests)).to eq [["2", "50 ms", "150 ms", "100 ms", "30 ms", "70 ms", "20", "Orders#index"]]
    expect(table(:queries)).to eq [["40", "20", "140 ms", "N+1", "app/order.rb:7", statement]]
    expect(table(:gems).to_h { _1.values_at(-1, 1) })
      .to eq("activerecord" => "140 ms 70.0%", "(application)" => "60 ms 30.0%")
    expect(browser.texts("#summary p")).to include(/\AN\+1: Orders#index/, /waiting for work: 1.00 s in 1 thread/)
    browser.fill("#search", "activerecord")
    expect(browser.texts("#summary h2")).to match [/By gem/, /By file/]
  end

  it "leads from a slow request to its stacks, and from a line to its source" do
    show(profile, at: "")
    browser.click("#summary-slowest .link")
    expect([total, browser.flame.last]).to eq ["140 ms", %w[Base.find]]
    browser.press("0")
    browser.click("#summary-cpu .link")
    expect(browser.texts("#code .selected td, .chip")).to eq ["60 ms", "60 ms", "2", "Order.all"]
  end

  it "leads from a query that was too quick to be sampled to its line and its count" do
    quick = build(sample_types: %i[cpu wall queries]) do |builder|
      builder.sample(["slow app/order.rb:2"], wall: 90 * ms, labels: { "statement" => "SELECT ?" })
      { 2 => 1, 7 => 40 }.each do |line, queries|
        builder.sample(["at_#{line} app/order.rb:#{line}"], queries:, labels: { "statement" => "SELECT ?" })
      end
    end
    show(quick, at: "")
    browser.click("#summary-queries .link", "app/order.rb:7")
    expect(browser.rows("#code").map(&:flatten)).to eq [%w[40 40 7 at_7]]
  end

  it "leaves idle time out of the other views, until it or its thread is asked for" do
    show(profile, at: "", metric: :wall)
    expect(browser.texts("#total, #metrics button"))
      .to eq ["CPU", "Wall", "Queries", "200 ms Wall · idle time left out"]
    expect(Array.new(2) { browser.click("#idle").then { total } }).to eq ["1.2 s", "200 ms"]
    browser.choose("#thread", "pool #2")
    expect(total).to eq "1 s"
  end

  it "lists the slowest tests and what they share" do
    factory = ["Factory.user spec/factory.rb:3"]
    tests = build { |builder| 1.upto(7) { builder.sample(factory, wall: _1 * ms, labels: { "test" => _1.to_s }) } }
    show(tests, at: "")
    expect(table(:shared)).to eq [["28 ms 100.0%", "7", "Factory.user", "spec/factory.rb:1"]]
    expect { browser.click("#summary-tests > .link") }
      .to change { table(:tests).map { _1[2] }.join }.from("76543").to("7654321")
  end

  it "shows the heap that grows over a directory's windows" do
    4.times do |minute|
      window = build(sample_types: %i[cpu inuse_space], started_at: build.started_at + (60 * minute)) do |builder|
        builder.sample(["Cache#add cache.rb:5"], inuse_space: (minute + 1) << 20, labels: { "pid" => 7 })
      end
      write_file("windows/#{minute}.pb.gz", window.to_pprof)
    end
    output_of("report", "windows", "-o", "page.html")
    browser.visit("file://#{path("page.html")}")
    expect(table(:leaks)).to eq [["1.0 MiB", "4.0 MiB", "3.0 MiB", "1.0 MiB", "3 of 3", "cache.rb:5", "Cache#add"]]
  end

  it "leads from a retained path to its frame, also in a diff" do
    small, large = [1, 9].map do |size|
      build(sample_types: { retained_objects: "count", retained_space: "bytes" }, default_sample_type: nil) do |builder|
        builder.sample(["String", "Hash values", "CACHE"], retained_objects: 9, retained_space: size << 20)
        builder.sample(["String", "Array items", "LOG"], retained_objects: 9, retained_space: 2 << 20)
      end
    end
    [nil, small].each do |baseline|
      show(large, at: "", baseline:)
      browser.click("#summary td .link")
      expect(browser.flame.flatten).to eq ["all", "CACHE", "Hash values", "String"]
    end
  end

  it "offers the measures that have values, and does not take delay for too few samples" do
    types = { samples: "count", cpu: "nanoseconds", delay: "nanoseconds", rss_growth: "bytes" }
    show(build(sample_types: types) { _1.sample(%w[a], cpu: ms).sample(%w[b], samples: 0, delay: ms) }, metric: :delay)
    expect(browser.texts("#metrics button, #too-few-samples")).to eq %w[Samples CPU Delay]
  end
end
