# frozen_string_literal: true

require "objspace"
require "profiler/profile/projection"
require "zlib"

RSpec.describe Profiler.const_get(:Projection) do
  let(:profile) do
    ProfileBuilder.build do |builder|
      labels = { "state" => "running", "span id" => (2**64) - 2, "offset" => -3, "tenant" => "aé" }
      builder.sample(%w[a b c d e f g], cpu: 1, wall: 2, labels:)
      builder.sample(%w[a b c d e f g], cpu: 4, wall: 8, labels: { "state" => "gc" })
      builder.sample(%w[idle], wall: 16, labels: { "state" => "blocked" })
      builder.gc_event(end_timestamp_ns: 9, duration_ns: 1)
    end
  end

  def project(**options) = described_class.new(**options).call(profile)
  def first_labels(labels) = project(labels:).samples.first.labels

  it "picks and renames sample types, and drops samples that are left with nothing" do
    projected = project(sample_types: { "cpu-time" => :cpu, "again" => :cpu, "heap" => :inuse_space })
    expect(projected).to have_attributes(totals: { "cpu-time": 5, again: 5 }, gc_events: [], duration_ns: 10**9)
    expect(projected.samples.size).to eq 2
    expect(Zlib.gunzip(projected.to_pprof)).not_to include("idle")
  end

  it "gives nothing when no type is left" do
    expect(described_class.new(sample_types: { "heap" => :inuse_space }).parts(profile)).to eq []
  end

  it "keeps, sets or removes the period" do
    expect([nil, ["cpu", "milliseconds", 2], :none].map { project(period: _1).period_ns }).to eq [9e6, 2e6, nil]
  end

  it "sums samples that dropped labels make equal" do
    expect(project(labels: {}).samples.map(&:values).first).to eq(samples: 2, cpu: 5, wall: 10)
  end

  it "renames labels and turns their numbers into text" do
    expect(first_labels({ "span id" => { key: "span_id", numbers: :hex } })).to eq("span_id" => "fffffffffffffffe")
    expect(first_labels(->(_) { { numbers: :decimal } })).to include("span id" => ((2**64) - 2).to_s, "offset" => "-3")
    expect(first_labels(->(_) { { numbers: :drop } }).keys).to match_array %w[state tenant]
  end

  it "maps label values, and cuts them between characters" do
    labels = { "state" => { values: { "running" => "had cpu", "gc" => nil } }, "tenant" => { max_bytes: 2 } }
    expect(project(labels:).samples.map(&:labels))
      .to eq [{ "state" => "had cpu", "tenant" => "a" }, {}, { "state" => "blocked" }]
  end

  it "keeps both ends of a deep stack" do
    expect([5, 7].map { project(max_depth: _1).samples.first.frames.map(&:name) })
      .to eq [%w[a b (truncated) f g], %w[a b c d e f g]]
  end

  it "splits under both limits and loses nothing" do
    large = ProfileBuilder.build { |builder| 200.times { builder.sample(["#{"m" * _1} x"], cpu: _1) } }
    parts = described_class.new.parts(large, max_samples: 30, max_bytes: 3000)
    loaded = parts.map { Profiler::Profile.parse(_1) }
    expect(parts.map { Zlib.gunzip(_1).bytesize }).to all(be <= 3000)
    expect(loaded.map { _1.samples.size }).to all(be <= 30)
    expect(loaded.flat_map(&:samples)).to eq large.samples
  end

  it "frees its copies as soon as they are encoded" do
    documents = ObjectSpace.each_object(Profiler.const_get(:Native)::Document)
    GC.disable
    profile
    expect { described_class.new.then { [_1.parts(profile, max_samples: 1), _1.to_pprof(profile)] } }
      .not_to(change { documents.count { |document| ObjectSpace.memsize_of(document) > 1000 } })
  ensure
    GC.enable
  end

  it "gives a sample that is too large a part to itself" do
    expect(described_class.new.parts(profile, max_bytes: 1).size).to eq 3
  end
end
