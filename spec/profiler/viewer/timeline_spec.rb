# frozen_string_literal: true

RSpec.describe "The viewer's timeline", :tools do
  include_context "with the viewer"

  let(:profile) do
    build(default_sample_type: :wall) do |builder|
      main = { "thread id" => 1, "thread name" => "main" }
      pool = { "thread id" => 2, "thread name" => "pool" }
      [["compute", main, "running", 500, 500], ["sleep", main, "blocked", 500, 1000],
       ["queue", pool, "waiting for gvl", 400, 400]].each do |name, thread, state, length, finish|
        builder.sample([name], wall: length * ms,
                               labels: { **thread, "state" => state, "end_timestamp_ns" => at(finish) })
      end
      builder.gc_event(end_timestamp_ns: at(255), duration_ns: 10 * ms, reason: "malloc", major: true, labels: main)
    end
  end

  def at(milliseconds) = ProfileBuilder::START_NS + (milliseconds * ms)

  def point(thread, share)
    ruler = browser.box("#ruler")
    [ruler[:x] + (share * ruler[:width]), browser.painted("#tracks").find { |label| label[:text] == thread }[:y]]
  end

  it "shows each thread's states, its GVL waits and its collections" do
    show(profile)
    x, y = point("main #1", 0.25)
    expect(browser.tooltip_at(x, y)).to include(/\Arunning: /, "major GC (malloc): 10 ms")
    expect(browser.probe(:pixel, "#tracks", x, y - 13)).to eq [0xd9, 0x46, 0x7c]
    expect(browser.probe(:pixel, "#tracks", *point("pool #2", 0.2))).to eq [0xf2, 0xb4, 0x41]
    expect(browser.tooltip_at(30, y)).to include("running: 500 ms (50.0%)", "blocked: 500 ms (50.0%)")
  end

  it "gives a wait for a core its own colour" do
    labels = { "thread id" => 1, "state" => "waiting for cpu", "end_timestamp_ns" => at(1000) }
    show(build(default_sample_type: :wall) { |builder| builder.sample(%w[compute], wall: 1000 * ms, labels:) })
    expect(browser.probe(:pixel, "#tracks", *point("thread #1", 0.5))).to eq [0x8f, 0x7b, 0xe8]
    expect(browser.tooltip_at(30, point("thread #1", 0).last)).to include("waiting for cpu: 1 s (100.0%)")
  end

  it "draws RSS" do
    rss = "#memory pid=7 session=1 time=#{at(0)},#{1000 * ms} rss=#{10 << 20},#{20 << 20} peak=#{80 << 20} " \
          "readings=400000,#{80 << 10},600000,#{20 << 10}"
    labels = { "thread id" => 1, "end_timestamp_ns" => at(1000) }
    show(build(comments: [rss]) { |builder| builder.sample(%w[compute], cpu: 1000 * ms, labels:) })
    tooltips = [0.2, 0.5, 0.8].map { |share| browser.tooltip_at(*point("RSS, up to 80 MiB", share)).last }
    expect(tooltips).to eq ["up to 10 MiB", "up to 80 MiB", "up to 20 MiB"]
    expect(browser.probe(:pixel, "#tracks", *point("RSS, up to 80 MiB", 0.5))).to eq [0xd0, 0xad, 0xf0]
  end

  it "keeps the samples in a dragged range" do
    show(profile)
    browser.mouse(:move, *point("main #1", 0.6))
    browser.mouse(:down)
    browser.mouse(:move, *point("main #1", 0.9))
    browser.mouse(:up)
    expect(browser.flame).to eq [%w[all], %w[sleep]]
    expect(total.to_f).to be_within(2).of(300)
    browser.click(".chip")
    expect(total).to eq "1.4 s"
  end

  it "counts only the part of a long sample that lies in the range" do
    show(profile)
    browser.probe(:focus, "#tracks")
    browser.press("+")
    expect(method_table.transform_values(&:first)).to eq("compute" => "250 ms", "sleep" => "250 ms",
                                                         "queue" => "150 ms")
  end

  it "filters by the thread whose name is clicked" do
    show(profile)
    browser.mouse(:click, 30, point("pool #2", 0).last)
    expect(browser.flame).to eq [%w[all], %w[queue]]
  end

  it "says when some samples have no time, and is absent when none has" do
    untimed = build { |builder| builder.sample(%w[late], cpu: ms, wall: ms) }
    show(Profiler::Profile.merge([profile, untimed]))
    expect(browser.text("#timeline-note")).to start_with "Some samples have no time"
    show(untimed)
    expect(browser.visible?("#timeline")).to be false
  end

  it "lays the parts of a GC pause end to end, so that a range holds no more of a thread's time than its length" do
    show(build(default_sample_type: :wall) do |builder|
      [["work", 200, 200], ["mark", 300, 800], ["sweep", 300, 800], ["more", 200, 1000]].each do |name, length, finish|
        builder.sample([name], wall: length * ms, labels: { "thread id" => 1, "end_timestamp_ns" => at(finish) })
      end
    end, at: "view=methods&range=#{400 * ms}_#{900 * ms}")
    expect(method_table.transform_values(&:first)).to eq("mark" => "100 ms", "sweep" => "300 ms", "more" => "100 ms")
  end

  it "opens a range that is nearly all waiting on wall time" do
    show(build do |builder|
      builder.sample(%w[work], cpu: 700 * ms, wall: 700 * ms,
                               labels: { "state" => "running", "end_timestamp_ns" => at(700) })
      builder.sample(%w[sleep], wall: 300 * ms, labels: { "state" => "blocked", "end_timestamp_ns" => at(1000) })
    end)
    expect(browser.flame.last).to eq %w[work]
    browser.probe(:focus, "#tracks")
    browser.press(*%w[+ + ArrowRight ArrowRight ArrowRight ArrowRight ArrowRight ArrowRight])
    expect([browser.flame.last, total]).to eq [%w[sleep], "250 ms"]
  end

  it "draws 10,000 waiting fibers as one track, and keeps their time apart from their thread's" do
    show(build(default_sample_type: :wall) do |builder|
      labels = { "thread id" => 1, "thread name" => "main", "trace endpoint" => "/" }
      builder.sample(%w[work], wall: 1000 * ms,
                               labels: { **labels, "state" => "running", "end_timestamp_ns" => at(1000) })
      waiting = labels.merge("state" => "waiting in a fiber")
      10_000.times do |fiber|
        builder.sample(%w[read], wall: 500 * ms, labels: { **waiting, "end_timestamp_ns" => at(1000) - fiber })
      end
    end)
    expect(browser.painted("#tracks").map { _1[:text] }).to eq ["main #1", "↳ up to 10,000 fibers"]
    expect(browser.text("#total")).to eq "5,001 s Wall · 1 s in threads + 5,000 s in waiting fibers, 5,000 at a time"
    expect(browser.tooltip_at(30, point("main #1", 0).last)).to eq ["main #1", "running: 1 s (100.0%)"]
    browser.click("#fibers")
    expect([total, browser.flame.last]).to eq ["1 s", %w[work]]
  end

  it "puts the busy thread of a pool first, and keeps the ends of long names" do
    show(build do |builder|
      1.upto(30) do |id|
        labels = { "thread id" => id, "thread name" => "a pool with a very long name, worker #{id}",
                   "state" => id == 27 ? "running" : "blocked",
                   "end_timestamp_ns" => ProfileBuilder::START_NS + (10**9) }
        builder.sample(%w[work], cpu: ms, wall: 900 * ms, labels:)
      end
    end)
    expect(browser.painted("#tracks").first(2).map { _1[:text] }).to match [/\Aa pool.*27 #27\z/, /….*1 #1\z/]
    browser.probe(:focus, "#thread")
    expect { browser.press("2", "m") }.not_to(change { browser.url })
  end

  it "says that a range has no allocations because they have no timestamps" do
    profile = build(sample_types: %i[cpu alloc_objects]) do |builder|
      builder.sample(%w[work], cpu: 900 * ms, labels: { "end_timestamp_ns" => ProfileBuilder::START_NS + (10**9) })
      builder.sample(%w[work], alloc_objects: 5)
    end
    show(profile, at: "view=flame&metric=alloc_objects&range=#{200 * ms}_#{400 * ms}")
    expect(browser.text("#empty p")).to eq "Samples of Allocations have no timestamps, so no time range has any."
    browser.click("#empty button", "Remove the time range")
    expect(total).to eq "5"
  end
end
