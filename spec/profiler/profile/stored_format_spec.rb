# frozen_string_literal: true

# The fixture is a real recording in format 1. Never record it again: users keep files like it.
RSpec.describe Profiler::Profile, "stored in format 1" do
  subject(:profile) { described_class.load(File.expand_path("../../fixtures/format_1.pb.gz", __dir__)) }

  it "has its header and totals" do
    expect(profile).to have_attributes(
      comments: ["profiler format 1"], default_sample_type: :cpu, period_ns: 5_000_000, duration_ns: 58_177_705,
      started_at: Time.at(1_798_228_531, 890_076_686, :nanosecond), timeline?: true,
      totals: { samples: 9, cpu: 21_524_721, wall: 58_069_072 }
    )
  end

  it "has its samples, with their frames and labels" do
    expect(profile.samples.map { _1.frames.first.name }.tally)
      .to eq("App#work" => 1, "Kernel#sleep" => 3, "(marking)" => 1, "GC.start" => 1)
    expect(profile.samples.first.frames[3]).to have_attributes(name: "App#work", file: "app.rb", line: 2, first_line: 2)
    expect(profile.samples.first.labels).to eq(
      "thread id" => 24, "thread name" => "worker", "state" => "running", "tenant" => "acme", "span id" => 2,
      "local root span id" => (2**64) - 1, "trace endpoint" => "GET /users",
      "end_timestamp_ns" => 1_798_228_531_901_760_571
    )
  end

  it "has its thread" do
    expect(profile.threads.map(&:to_h)).to eq [
      { id: 24, pid: nil, name: "worker", cpu_ns: 21_524_721, wall_ns: 58_069_072, gc_ns: 10_117_293,
        gvl_wait_ns: 1082, blocked_ns: 36_543_269, cpu_wait_ns: 0 }
    ]
  end

  it "has its collections" do
    expect(profile.gc_events.size).to eq 8
    expect(profile.gc_events.last).to have_attributes(reason: "method", major?: true, duration_ns: 10_913_779,
                                                      end_timestamp_ns: 1_798_228_531_948_151_497, thread_id: 24)
  end
end
