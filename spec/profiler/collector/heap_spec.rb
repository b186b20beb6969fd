# frozen_string_literal: true

require "timeout"

RSpec.describe "the live heap in profiles", :collector do
  include_context "with allocation hooks"

  after { Profiler.stop }

  def keep_items(count) = count.times { shop.kept << shop.item }

  # A thread that has ended leaves nothing on a machine stack for the GC to find. Stale words on the other stacks still
  # keep a few dozen objects alive by chance, so no count of garbage is exactly zero.
  def elsewhere(&) = Thread.new(&).join

  it "has three sample types, without allocations" do
    types = Profiler.profile(heap: true) { nil }.sample_types.map { |type| [type.name, type.unit] }
    expect(types.last(3)).to eq [[:inuse_objects, "count"], [:inuse_space, "bytes"], [:peak_space, "bytes"]]
    expect(types.map(&:first)).not_to include(:alloc_objects, :alloc_space)
  end

  it "shows a leak on top and within 20%, among a hundred times more garbage, without starting a GC" do
    Profiler.start(heap: true)
    # Earlier examples can leave a heap so large that Ruby would hardly collect by itself.
    10.times { GC.start.then { shop.leak_among_garbage(1000) } }
    GC.disable
    collections = GC.count
    (top, bytes), (_, next_bytes) = totals_by_line(Profiler.stop, :inuse_space)
    expect(GC.count).to eq collections
    # The portable build does not follow malloc, and before Ruby 3.2 these strings do not fit in their slots.
    kept_bytes = ENV["PROFILER_PORTABLE"] == "1" && RUBY_VERSION < "3.2" ? 10_000 * 40 : shop.kept_bytes
    expect([top.name, bytes]).to match ["MemoryWorkload::Shop#leak", be_within(20).percent_of(kept_bytes)]
    expect(next_bytes).to be < bytes / 10
  ensure
    GC.enable
  end

  it "counts objects that no collection has looked at yet, unless their line is known for garbage" do
    Profiler.start(heap: true)
    elsewhere { 1000.times { shop.text } }
    GC.start
    GC.disable
    1000.times { shop.text && shop.leak }
    profile = Profiler.flush
    expect(%i[leak text].map { |name| total_in(profile, name, :inuse_objects, "allocation class" => "String") })
      .to match [1000, be < 100]
  ensure
    GC.enable
  end

  it "leaves out garbage that the sweep has yet to reach" do
    Profiler.start(heap: true)
    elsewhere { keep_items(3000) }
    shop.kept.clear
    GC.start(immediate_sweep: false)
    expect(items_in(Profiler.flush, :inuse_objects)).to be < 100
  end

  it "keeps stacks and labels from flush to flush, until the objects are freed" do
    Profiler.start(heap: true)
    elsewhere { Profiler.with_labels(tenant: "acme") { keep_items(500) } }
    profiles = Array.new(3) { Profiler.flush }
    elsewhere { 300.times { shop.kept.pop } }
    GC.start
    profiles << Profiler.flush
    expect(profiles.map { |profile| items_in(profile, :inuse_objects, "tenant" => "acme") })
      .to match [500, 500, 500, be_between(200, 250)]
  end

  it "keeps no object alive, not even through the code that allocated it" do
    Profiler.start(heap: true)
    watched = ObjectSpace::WeakMap.new
    source = "def self.build = @only = new"
    elsewhere { 200.times { watched[Class.new { class_eval(source) }.build] = true } }
    Profiler.flush
    2.times { GC.start }
    expect(watched.keys.size).to be < 50
  end

  it "stays right and bounded when far more objects live than it follows" do
    Profiler.start(heap: true)
    bytes = Array.new(4) do
      keep_items(100_000)
      Profiler.flush
      Profiler.stats[:memory_bytes]
    end
    expect(items_in(Profiler.flush, :inuse_objects)).to be_within(5).percent_of(400_000)
    expect(bytes).to all(be < 3 << 20)
  end

  it "gives each session the objects of its own threads and time" do
    Profiler.start(heap: true)
    keep_items(1)
    inner = Profiler.profile(heap: true, threads: :current) { keep_items(20) && elsewhere { keep_items(300) } }
    expect([inner, Profiler.flush].map { |profile| items_in(profile, :inuse_objects) }).to eq [20, 321]
  end

  it "keeps stacks when threads flush at once" do
    Profiler.start(heap: true)
    shop
    Array.new(4) { Thread.new { 10.times { keep_items(10) && Profiler.flush } } }.each(&:join)
    expect(items_in(Profiler.flush, :inuse_objects)).to eq 400
  end

  it "shows a leak growing from one window of a worker to the next" do
    profiles = Queue.new
    worker = Profiler::Worker.new(exporter: ->(profile) { profiles << profile }, period: 0.1, heap: true).start
    worker.wait_until_running
    sizes = Array.new(3) do
      1000.times { shop.leak && shop.text }
      leaked_at = Time.now
      profile = Timeout.timeout(30) { profiles.pop } until profile && profile.started_at > leaked_at
      total_in(profile, :leak, :inuse_objects, "allocation class" => "String")
    end
    expect(sizes).to match([1000, 2000, 3000].map { |count| be_within(30).percent_of(count) })
  ensure
    worker&.stop
  end
end
