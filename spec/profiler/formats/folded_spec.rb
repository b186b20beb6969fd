# frozen_string_literal: true

require "open3"
require "stringio"

RSpec.describe "The folded format" do
  def folded(&) = StringIO.new.tap { ProfileBuilder.build(&).write(_1, format: :folded) }.string.force_encoding("UTF-8")

  it "has one line a stack, root first, summed over lines and threads" do
    text = folded do |builder|
      builder.sample(["leaf a.rb:1", "root"], wall: 1, labels: { "thread id" => 1 })
      builder.sample(["leaf a.rb:2", "root"], wall: 2, labels: { "thread id" => 2 })
      builder.sample([], wall: 4).sample(["zero"]).sample(["negative"], wall: -1)
    end
    expect(text).to eq "(no stack) 4\nroot;leaf 3\n"
  end

  it "gives fibers' waits a root of their own" do
    text = folded { _1.sample(["a"], wall: 1).sample(["a"], wall: 9, labels: { "state" => "waiting in a fiber" }) }
    expect(text).to eq "(waiting in a fiber);a 9\na 1\n"
  end

  it "keeps awkward names whole in flamegraph.pl", :tools do
    names = { "a;b\nc\e[0m" => "a:b c [0m", "retry 3" => "retry_3", "x_[k]" => "x_(k)", "日本" => "日本" }
    text = folded { |builder| names.each_key { builder.sample([_1, "root"], wall: 10) } }
    svg, errors, = Open3.capture3("flamegraph.pl", stdin_data: text)
    expect(errors).not_to include("invalid")
    expect(svg.force_encoding("UTF-8").scan(/<title>(.*) \((\d+) samples/).to_h)
      .to eq names.values.to_h { [_1, "10"] }.merge("root" => "40", "all" => "40")
  end

  it "writes a very deep stack" do
    expect(folded { _1.sample(["f"] * 20_000, wall: 1) }).to eq "#{(["f"] * 20_000).join(";")} 1\n"
  end
end
