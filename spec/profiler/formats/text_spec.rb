# frozen_string_literal: true

require "stringio"

RSpec.describe "the text format" do
  def text(...)
    StringIO.new.tap { ProfileBuilder.build(...).write(_1, format: :text) }.string.force_encoding("UTF-8")
  end

  def ms(count) = count * 1_000_000
  def main(state) = { "thread id" => 1, "thread name" => "main", "state" => state }
  def rows(text, title) = text[/^#{title}.*?(?:\n\n|\z)/m].lines.drop(2).map { _1.split.join(" ") }.reject(&:empty?)

  let(:summary) do
    text do |builder|
      builder.sample(["App#work /srv/app.rb:5", "App#run /srv/app.rb:2"], cpu: ms(300), wall: ms(300),
                                                                          labels: main("running"))
      builder.sample(["(garbage collection)", "App#work /srv/app.rb:6", "App#run /srv/app.rb:2"],
                     cpu: ms(100), wall: ms(100), labels: main("gc"))
      builder.sample(["Kernel#sleep", "App#run /srv/app.rb:3"], wall: ms(1400), labels: main("blocked"))
      builder.sample(["App#work /srv/app.rb:5", "App#run /srv/app.rb:2"], wall: ms(200),
                                                                          labels: main("waiting for gvl"))
    end
  end

  it "shows CPU beside wall time, ranked by the larger share" do
    expect(summary).to start_with("CPU 400 ms   Wall 2.00 s   1.00 s recorded, 4 samples, 1 thread, 9.0 ms interval\n")
    expect(rows(summary, "Hottest methods, by self")).to eq(
      ["300 ms 75.0% 300 ms 15.0% App#work /srv/app.rb:1", "- 1.40 s 70.0% Kernel#sleep",
       "100 ms 25.0% 100 ms 5.0% (garbage collection)", "- 200 ms 10.0% (waiting for the GVL)"]
    )
    expect(rows(summary, "Hottest methods, by total")).to include("400 ms 100.0% 2.00 s 100.0% App#run /srv/app.rb:1")
  end

  it "says which metrics rest on fewer than 100 samples" do
    warnings = [[25, 30], [99, 1], [100, 0], [0, 100]].map do |running, blocked|
      text do |builder|
        builder.sample(["work"], samples: running, cpu: ms(9 * running), wall: ms(9 * running))
        builder.sample(["sleep"], samples: blocked, wall: ms(9 * blocked))
      end.lines[1].chomp
    end
    expect(warnings).to eq ["Too few samples to trust (CPU 25, Wall 55): a share can be off by 20 percentage points.",
                            "Too few samples to trust (CPU 99): a share can be off by 10 percentage points.", "", ""]
  end

  it "counts samples by the interval where the profile has no count, and passes no verdict on memory" do
    expect(text(sample_types: %i[cpu]) { _1.sample(["work"], cpu: ms(36)) }).to include("to trust (CPU 4)")
    expect(text(sample_types: %i[alloc_objects]) { _1.sample(["work"], alloc_objects: 3) }).not_to include("Too few")
  end

  it "charges a C method to the line that called it" do
    expect(rows(summary, "Hottest lines")).to include("- 1.40 s 70.0% App#run /srv/app.rb:3")
  end

  it "splits each thread's time into CPU, GC, GVL wait and blocked" do
    expect(summary).to match(/Wall +CPU +GC +GVL wait +Blocked +Thread/)
    expect(rows(summary, "Threads .CPU"))
      .to eq(["2.00 s 300 ms 15.0% 100 ms 5.0% 200 ms 10.0% 1.40 s 70.0% main (id 1)"])
  end

  it "leaves out the waits where only CPU time was measured" do
    summary = text(sample_types: %i[samples cpu]) { _1.sample(["work a.rb:1"], cpu: ms(30), labels: main("running")) }
    expect(summary).not_to include("Blocked", "Wall")
    expect(rows(summary, "Threads")).to eq(["30 ms 100.0% - main (id 1)"])
  end

  it "shows allocations and the live heap by line" do
    summary = text(sample_types: %i[samples cpu alloc_objects inuse_objects inuse_space]) do |builder|
      builder.sample(["<main> a.rb:4"], alloc_objects: 1)
      builder.sample(["Class#new", "churn a.rb:4"], alloc_objects: 1_500_000)
      builder.sample(["leak a.rb:9"], inuse_objects: 2000, inuse_space: 3 << 20)
    end
    expect(rows(summary, "Allocations\n")).to eq(["1,500,001 100.0% churn a.rb:4"])
    expect(rows(summary, "Live heap")).to eq(["2,000 100.0% 3.0 MiB 100.0% leak a.rb:9"])
  end

  it "marks native frames" do
    summary = text do |builder|
      builder.sample([{ name: "deflate", library: "/lib/libz.so.1", address: 64 }, "pack a.rb:1"], cpu: ms(20))
    end
    expect(rows(summary, "Hottest methods, by self")).to eq(["20 ms 100.0% - deflate [native] libz.so.1"])
  end

  it "counts a method once however deep it recurses" do
    summary = text { _1.sample(["a a.rb:1", "b a.rb:5", "a a.rb:2"] * 7000, cpu: ms(20)) }
    expect(rows(summary, "Hottest methods, by total")).to eq(["20 ms 100.0% - a a.rb:1 +1"])
  end

  it "keeps escape codes, line ends and broken bytes as text" do
    nasty = "\e[2J\n\u009B\u202E\xFF"
    summary = text do |builder|
      builder.sample([{ name: nasty, file: nasty, line: 1 }], cpu: 1,
                                                              labels: { "thread id" => 1, "thread name" => nasty })
    end
    expect(summary).to be_valid_encoding.and include('\e[2J\n\u009B\u202E')
    expect(summary).not_to match(/[\e\u009B\u202E]/)
  end

  it "says when there is nothing to show" do
    expect(text).to end_with("No samples.\n")
  end
end
