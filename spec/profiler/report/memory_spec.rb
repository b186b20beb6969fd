# frozen_string_literal: true

RSpec.describe "Reports on memory" do
  include_context "with the command line"

  def mib(count) = count << 20
  def text_of(*arguments) = output_of(*arguments).gsub(/\s+/, " ")

  # `rss`, `objects` and `malloc` are MiB at the minute's two ends.
  def record_of(minute, pid, peak, sizes)
    start_ns = (window_start.to_i + (60 * minute)) * (10**9)
    fields = sizes.map { |name, ends| "#{name}=#{ends.map { mib(_1) }.join(",")}" }
    "#memory pid=#{pid} session=1 time=#{start_ns},#{ms(60_000)} #{fields.join(" ")} " \
      "peak=#{mib(peak || sizes[:rss].max)} inuse_space=#{mib(2)},#{128 << 10}"
  end

  # `lines` gives each line's values, in MiB.
  def write_minute(minute, lines = {}, pid: 1, peak: nil, more: [], **sizes)
    comment = record_of(minute, pid, peak, sizes)
    types = %i[cpu rss_growth] + (sizes.key?(:objects) ? %i[inuse_space peak_space] : [])
    write_window(60 * minute, pid:, sample_types: types, comments: [comment, *more]) do |builder|
      builder.sample(["work a.rb:1"], cpu: ms(1))
      lines.each do |line, values|
        builder.sample(["keep a.rb:#{line}"], labels: { "thread id" => 1, "trace endpoint" => "Exports#show" },
                                              **values.transform_values { mib(_1) })
      end
    end
  end

  it "names the line and the endpoint of a burst" do
    write_minute(0, { 7 => { rss_growth: 190 }, 9 => { rss_growth: 10 } }, rss: [50, 60], peak: 250)
    expect(text_of("report", "windows"))
      .to include("RSS rose from 50 MiB to a peak of 250 MiB, and ended at 60 MiB. 95% of 200.0 MiB of growth came " \
                  "while a.rb:7 ran, in Exports#show.", "Your code, by RSS growth")
  end

  it "gives each endpoint its growth, and says how much has no line" do
    comments = [record_of(0, 1, nil, rss: [50, 150])]
    write_window(0, sample_types: %i[cpu rss_growth requests], comments:) do |all|
      all.sample(["keep a.rb:7"], rss_growth: mib(60), labels: { "thread id" => 1, "trace endpoint" => "a" })
      all.sample(["(between samples)"], rss_growth: mib(30))
      all.sample(["(between samples)", "call /gems/puma-6.4.0/lib/puma/server.rb:9"], rss_growth: mib(10))
      all.sample(["(request)"], requests: 5, labels: { "trace endpoint" => "a", "request duration_ns" => ms(5) })
    end
    expect(text_of("report", "windows"))
      .to include("RSS growth Endpoint", "60.0 MiB a", "40% of the growth came in steps")
  end

  it "says nothing of a small rise" do
    write_minute(0, { 7 => { rss_growth: 5 } }, rss: [50, 55])
    expect(output_of("report", "windows")).not_to include("RSS g", "RSS r")
  end

  it "divides growth among live objects, live blocks and neither" do
    write_minute(0, rss: [50, 100], objects: [0, 5], malloc: [0, 10])
    write_minute(1, rss: [100, 150], objects: [5, 10], malloc: [10, 20])
    expect(text_of("report", "windows"))
      .to include("live Ruby objects are 10 MiB, live malloc blocks 20 MiB, and neither 70 MiB", "fragmentation")
  end

  it "explains live data that outgrew RSS" do
    write_minute(0, rss: [50, 100], objects: [0, 5], malloc: [0, 60])
    expect(text_of("report", "windows")).to include("blocks 60 MiB. That is 15 MiB more than RSS gained")
  end

  it "says what is missing where malloc was not followed" do
    write_minute(0, rss: [50, 150], objects: [0, 5], more: ["not measured: malloc"])
    expect(text_of("report", "windows")).to include("malloc could not be followed", "live Ruby objects are 5 MiB.")
  end

  it "gives no all-clear while RSS keeps growing" do
    6.times { write_minute(_1, rss: [50 + (9 * _1), 59 + (9 * _1)], objects: [1, 1], malloc: [1, 1]) }
    expect(text_of("report", "windows", "--leaks")).to start_with("RSS keeps growing").and include("neither 54 MiB")
  end

  it "gives an all-clear once RSS has settled" do
    6.times { write_minute(_1, rss: [_1.zero? ? 50 : 90, 90], objects: [1, 1], malloc: [1, 1]) }
    expect(output_of("report", "windows", "--leaks")).to eq "No line's live heap keeps growing.\n"
  end

  it "takes growth that is within the chance of sampling for no leak" do
    6.times do |minute|
      lines = { 2 => { inuse_space: 40 + minute }, 3 => { inuse_space: 5 * minute } }
      write_minute(minute, lines, rss: [50, 50], objects: [1, 1], malloc: [1, 1])
    end
    expect(json_of("report", "windows", "--leaks")[:leaks]).to match [include(line: 3)]
  end

  it "keeps the highest peak of each process" do
    [[0, 1, 30], [1, 1, 200], [2, 1, 40], [0, 2, 7]].each do |minute, pid, size|
      write_minute(minute, { size => { peak_space: size } }, pid:, rss: [50, 50], objects: [1, 1], malloc: [1, 1])
    end
    expect(json_of("report", "windows")[:memory][:peak_space].map { _1.values_at(:line, :value) })
      .to eq [[200, mib(200)], [7, mib(7)]]
    expect(output_of("report", "windows")).to include("by live size at the peak")
  end

  it "warns of a size that rests on few samples" do
    write_minute(0, { 2 => { inuse_space: 2 } }, rss: [50, 50], objects: [1, 1], malloc: [1, 1])
    expect(text_of("report", "windows", "--metric", "inuse_space"))
      .to include("Too few samples to trust (Live size 16)")
  end

  it "fails a gate on bytes only beyond the recorded error" do
    before, near, far = [20, 22, 30].each_with_index.map do |size, minute|
      write_minute(minute, { 2 => { inuse_space: size } }, rss: [50, 50], objects: [1, 1], malloc: [1, 1])
    end
    gate = %w[diff --metric inuse_space --fail-above 5]
    expect([near, far].map { profiler_here(*gate, before, _1).last }).to eq [0, 1]
  end

  it "passes over a damaged record, and hides the others from a profile's comments" do
    profile = Profiler::Profile.load(write_minute(0, rss: [50, 60], more: ["#memory rss=1,x time=", "hello"]))
    expect(profile.comments).to eq ["hello"]
    expect(profile.memory).to match [have_attributes(pid: 1, first_bytes: mib(50), last_bytes: mib(60))]
  end
end
