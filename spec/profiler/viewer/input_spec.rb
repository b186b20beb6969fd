# frozen_string_literal: true

RSpec.describe "The viewer, given an unusual profile", :tools do
  include_context "with the viewer"

  it "shows markup in names, paths, labels and types as text" do
    text = %(</script><!--<script><img id="injected"> \\0 \\u003c {{script}} & \u2028 é)
    show(build(sample_types: { text.to_sym => text }, default_sample_type: nil) do |builder|
      builder.sample([{ name: text, file: text }], labels: { text => text, "thread name" => text }, text.to_sym => 1)
    end)
    expect(browser.tooltip(text)).to eq [text, "1 #{text} (100.0%)", text]
    expect(method_table.keys).to eq [text]
    expect(browser.texts("#thread option, #metrics button")).to eq [text, "All threads", text]
    expect(browser.texts("#injected")).to be_empty
  end

  it "counts a method once in 20,000 levels of recursion, and scrolls through them" do
    show(build { |builder| builder.sample(%w[leaf] + (%w[odd even] * 10_000), cpu: 10 * ms) })
    browser.probe(:scroll, "#flame", -2000)
    eventually { expect(browser.flame.flatten.uniq).to contain_exactly("odd", "even") }
    browser.press("i")
    expect(method_table).to eq("leaf" => ["10 ms", "10 ms"], "odd" => ["0", "10 ms"], "even" => ["0", "10 ms"])
  end

  it "reads another profiler's types, inlined calls, bare addresses and empty stacks" do
    show(build(sample_types: { contentions: "count", delay: "microseconds" }, default_sample_type: nil) do |builder|
      builder.sample([{ library: "/bin/server", address: 0x1234 }, %w[inner outer]], contentions: 3, delay: 1500)
      builder.sample([], contentions: 1, delay: 500)
    end)
    expect(browser.text("#total")).to eq "2 ms Delay · 25.0% has no frame to show"
    expect(browser.flame).to match [%w[all], %w[outer], %w[inner], [/1234 \[native\]/]]
  end

  it "keeps negative values in the table" do
    show(build { |builder| builder.sample(%w[up main], cpu: 5 * ms).sample(%w[down main], cpu: -2 * ms) })
    expect(method_table.transform_values(&:last)).to eq("up" => "5 ms", "main" => "3 ms", "down" => "-2 ms")
  end

  it "says that an empty profile is empty, whatever is pressed" do
    show(build)
    browser.press(*%w[2 3 1 m i s n Escape])
    expect(browser.text("#empty")).to eq "This profile has no samples."
  end
end
