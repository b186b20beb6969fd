# frozen_string_literal: true

require "zlib"

RSpec.describe "memory in bytes" do
  include_context "with allocation hooks"

  after { Profiler.stop }

  # The bytes of the samples that pass through the block's line.
  def bytes_at(profile, type, code, labels = {})
    file, line = code.source_location
    profile.samples.sum do |sample|
      labels <= sample.labels && sample.frames.any? { _1.file == file && _1.line == line } ? sample.values[type] : 0
    end
  end

  # A thread that has ended leaves nothing on a machine stack for the GC to find.
  def elsewhere(&) = Thread.new(&).join

  [{}, { overhead_target_percentage: 2 }, { exact: false }].each do |options|
    it "gives one huge String its size, line and labels with #{options}" do
      leak = -> { shop.kept << ("x" * 30_000_000) }
      profile = Profiler.profile(allocations: true, heap: true, **options) do
        20_000.times { shop.text }
        Profiler.with_labels(tenant: "acme", &leak)
      end
      expect(%i[alloc_space inuse_space].map { bytes_at(profile, _1, leak, "tenant" => "acme") })
        .to all(be_within(1).percent_of(30_000_000))
    end
  end

  it "gives an object that grows to the line that grew it, and counts it once" do
    Profiler.start(allocations: true, heap: true)
    text = +""
    Profiler.flush
    grow = -> { 2000.times { text << "0123456789" << (@piece ||= "z" * 10_000) } }
    grow.call
    profile = Profiler.flush
    expect(%i[alloc_space inuse_space].map { bytes_at(profile, _1, grow) })
      .to all(be_within(2).percent_of(ObjectSpace.memsize_of(text)))
  end

  it "gives small Arrays and Hashes to their own lines, wherever Ruby keeps their bodies" do
    kept = Array.new(2) { Array.new(20_000) }
    makers = [->(at) { kept[0][at] = Array.new(100) },
              ->(at) { kept[1][at] = { id: at, next: at + 1 } }]
    profile = Profiler.profile(heap: true) do
      20_000.times { |at| makers.each { _1.call(at) } }
      2.times { GC.start }
    end
    expect(makers.map { bytes_at(profile, :inuse_space, _1) })
      .to match(kept.map { |all| be_within(25).percent_of(all.sum { ObjectSpace.memsize_of(_1) }) })
  end

  it "sees what a C library takes from malloc, until it gives that back" do
    open = -> { 100.times { shop.kept << Zlib::Deflate.new } }
    Profiler.start(heap: true)
    open.call
    held = Profiler.flush
    shop.kept.each(&:close)
    # zlib's manual gives 256 KiB and a little more for each stream.
    expect([held, Profiler.flush].map { bytes_at(_1, :inuse_space, open) })
      .to match [be_within(10).percent_of(100 << 18), be < 200_000]
  end

  it "shows what was live at each window's peak" do
    small = -> { ("s" * 10_000_000).clear }
    large = -> { Array.new(2) { "l" * 15_000_000 }.each(&:clear) }
    Profiler.start(heap: true)
    [small, large, small].each(&:call)
    first = Profiler.flush
    small.call
    expect([first, Profiler.flush].product([small, large]).map { |profile, code| bytes_at(profile, :peak_space, code) })
      .to match [be < 100_000, be_within(1).percent_of(30_000_000), be_within(1).percent_of(10_000_000), be < 100_000]
  end

  it "counts a burst of small objects at the peak" do
    burst = -> { Array.new(300_000) { Object.new } }
    profile = Profiler.profile(heap: true) { elsewhere { burst.call.clear } && GC.start }
    expect(%i[peak_space inuse_space].map { bytes_at(profile, _1, burst) })
      .to match [be_within(15).percent_of(300_000 * 48), be < 2_000_000]
  end
end
