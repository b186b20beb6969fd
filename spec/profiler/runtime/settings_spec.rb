# frozen_string_literal: true

require "profiler/runtime/settings"

RSpec.describe "PROFILER_* variables" do
  include_context "with a directory and a log"

  def options(env) = Profiler.const_get(:Settings).session_options(env)

  {
    interval_ms: { "10" => 10, " 10 MS\n" => 10, "0.1" => 0.1, ".5ms" => 0.5, "1s" => 1000, "100us" => 0.1 },
    gc: { "True" => true, "1" => true, "yes" => true, "'on'" => true, "FALSE" => false, "0" => false, "No" => false },
    signals: { "auto" => :auto, "off" => false },
    overhead_target_percentage: { "2" => 2, "0.5 %" => 0.5, "off" => nil },
    time_mode: { "Wall" => :wall },
    clock: { ":getrusage" => :getrusage }
  }.each do |option, spellings|
    it "give #{option} in any usual spelling" do
      read = spellings.keys.to_h { |text| [text, options("PROFILER_#{option.upcase}" => text).fetch(option)] }
      expect([read, log.string]).to eq([spellings, ""])
    end
  end

  it "count as unset when blank" do
    expect([options("PROFILER_GC" => " "), log.string]).to eq([{}, ""])
  end

  ["1,5", "1e3", "-1", "10 parsecs", "0.01", "ms", "9" * 1000].each do |text|
    it "are not guessed at when the interval is #{text[0, 12]}" do
      expect(options("PROFILER_INTERVAL_MS" => text, "PROFILER_GC" => "no")).to eq(gc: false)
      expect(log.string.lines).to contain_exactly(include("PROFILER_INTERVAL_MS"))
    end
  end
end
