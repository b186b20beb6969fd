# frozen_string_literal: true

require "json"
require "open3"
require "stringio"
require "tmpdir"

RSpec.describe "The speedscope format" do
  let(:profile) do
    ProfileBuilder.build(sample_types: %i[cpu wall]) do |builder|
      main = { "thread id" => 1, "thread name" => "main" }
      builder.sample(["late a.rb:1", "root a.rb:8"], cpu: 10**7, wall: 10**7,
                                                     labels: main.merge("end_timestamp_ns" => 9))
      builder.sample(["</script>\"é", "root a.rb:9"], wall: 60_000_000, labels: main.merge("end_timestamp_ns" => 5))
      builder.sample([], wall: 30_000_000, labels: { "thread id" => 2 })
    end
  end
  let(:document) { JSON.parse(StringIO.new.tap { profile.write(_1, format: :speedscope) }.string) }

  it "has a view for each type and thread, the default type first" do
    expect(document["profiles"].map { _1["name"] })
      .to eq ["wall: all threads", "wall: main", "wall: thread 2", "cpu: all threads", "cpu: main"]
  end

  it "puts a thread's samples in time order" do
    expect(document["profiles"][1]).to include("weights" => [6e7, 1e7], "endValue" => 7e7, "unit" => "nanoseconds")
  end

  context "with waiting fibers" do
    let(:profile) do
      ProfileBuilder.build(sample_types: %i[samples wall]) do |builder|
        builder.sample(["select"], wall: 100, labels: { "thread id" => 1 })
        1000.times do |fiber|
          labels = { "thread id" => 1, "state" => "waiting in a fiber", "span id" => fiber + 1 }
          builder.sample([fiber < 250 ? "query" : "sleep"], wall: 80, labels:)
        end
      end
    end

    it "sums their waits in a view of their own" do
      expect(document["profiles"].map { _1.values_at("name", "weights") })
        .to eq [["wall: thread 1", [100]], ["samples: thread 1", [1]],
                ["waiting in a fiber: thread 1", [60_000, 20_000]]]
    end
  end

  it "shows each method's total and self time in speedscope", :node24, :tools do
    Dir.mktmpdir do |directory|
      profile.write(path = File.join(directory, "app.speedscope.json"))
      reader = File.expand_path("../../support/speedscope_reader.mjs", __dir__)
      output, = Open3.capture2("node", reader, path)
      expect(JSON.parse(output.force_encoding("UTF-8"))).to contain_exactly(
        ["70.00ms (70%)", "0.00ns (<0.01%)", "root"], ["60.00ms (60%)", "60.00ms (60%)", "</script>\"é"],
        ["30.00ms (30%)", "30.00ms (30%)", "(no stack)"], ["10.00ms (10%)", "10.00ms (10%)", "late"]
      )
    end
  end
end
