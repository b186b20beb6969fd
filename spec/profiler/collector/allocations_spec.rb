# frozen_string_literal: true

RSpec.describe "allocations in profiles", :collector do
  include_context "with allocation hooks"
  include UserProgram
  include Workload

  def profile(**options, &) = Profiler.profile(allocations: true, **options, &)
  def make_items(count) = count.times { shop.item }

  def classes_in(profile)
    profile.samples.group_by { |sample| sample.labels["allocation class"] }
           .transform_values { |samples| samples.sum { |sample| sample.values[:alloc_objects] } }
  end

  it "has the sample type only when asked" do
    expect(profile { nil }.sample_types.map(&:name))
      .to eq %i[samples cpu wall delay alloc_objects alloc_space rss_growth]
    expect(Profiler.profile { nil }.totals).not_to include(:alloc_objects)
    expect { profile(allocations: 1) { nil } }.to raise_error(ArgumentError, /allocations must be one of true, false/)
  end

  it "counts a small program exactly" do
    expect(classes_in(profile { shop.cycle(1000) })).to include("Object" => 1000, "MemoryWorkload::Item" => 2000)
  end

  it "counts three lines of a fixed cycle within 5%, from fewer samples" do
    rounds = 300_000
    before = after = nil
    result = profile do
      before = Profiler.allocation_count
      shop.cycle(rounds)
      after = Profiler.allocation_count
    end
    lines = totals_by_line(result, :alloc_objects).first(3)
    expect(lines.map(&:last)).to match([3, 2, 1].map { |count| be_within(5).percent_of(count * rounds) })
    expect(lines.map { |frame, _| File.readlines(frame.file)[frame.line - 1] }).to match [/Array/, /Item/, /Object/]
    expect(result.totals[:alloc_objects]).to be_within(0.1).percent_of(after - before)
    expect(Profiler.stats.then { _1[:sampling_time_ns_total] / _1[:sampling_time_ns_avg] }).to be < 3 * rounds
  end

  it "goes back to small steps when a burst is followed by quiet" do
    Profiler.start(allocations: true, overhead_target_percentage: 50)
    shop.cycle(20_000) # After a burst of a second or more, the hook would also begin to rest.
    2.times { sleep(0.12) && Profiler.flush }
    windows = Array.new(2) { make_items(60) && Profiler.flush }
    expect(windows.map { |window| items_in(window, :alloc_objects) }).to all(be_between(48, 72))
  ensure
    Profiler.stop
  end

  it "names anonymous, singleton and internal classes without addresses" do
    anonymous = Class.new
    nested = anonymous.const_set(:Inner, Class.new)
    special = MemoryWorkload::Item.new.tap { |item| item.define_singleton_method(:special?) { true } }
    classes = classes_in(profile { [anonymous.new, nested.new, special.clone, Class.new.include(Comparable)] })
    expect(classes).to include("#<Class>" => 1, "#<Class>::Inner" => 1, "MemoryWorkload::Item" => 1,
                               "(internal T_ICLASS)" => 1)
    expect(classes.keys.grep(/0x/)).to be_empty
  end

  it "carries labels, traces and threads" do
    result = profile do
      Profiler.with_labels(tenant: "acme") { make_items(30) }
      Profiler.with_trace(root_span_id: 1, span_id: 2) { |trace| trace.endpoint = "GET /#{make_items(20)}" }
      Thread.new { Thread.current.name = "maker#{make_items(10)}" }.join
    end
    labels = [{ "tenant" => "acme" }, { "span id" => 2, "trace endpoint" => "GET /20" }, { "thread name" => "maker10" }]
    expect(labels.map { |each| items_in(result, :alloc_objects, each) }).to eq [30, 20, 10]
  end

  it "gives each session its own threads and stretch of time" do
    inner = plain = nil
    outer = profile do
      make_items(1)
      inner = profile(threads: :current) { make_items(20) && Thread.new { make_items(300) }.join }
      plain = Profiler.profile { make_items(4000) }
    end
    expect([items_in(outer, :alloc_objects), items_in(inner, :alloc_objects)]).to eq [4321, 20]
    expect(plain.samples.map(&:labels)).to all(satisfy { |labels| !labels.key?("allocation class") })
  end

  it "counts each allocation in one window, and leaves out those of the flush" do
    Profiler.start(allocations: true, threads: :current)
    windows = [5, 0, 0, 7].map { |count| make_items(count) && Profiler.flush }
    expect(windows.map { |window| items_in(window, :alloc_objects) }).to eq [5, 0, 0, 7]
    expect(windows[2].totals[:alloc_objects]).to be < 10
  ensure
    Profiler.stop
  end

  describe "Profiler.allocation_count" do
    def counted
      before = Profiler.allocation_count
      yield
      Profiler.allocation_count - before
    end

    it "is the thread's own exact count" do
      counts = nil
      profile do
        2.times { counts = [counted { make_items(100_000) }, counted { Thread.new { make_items(900) }.join }] }
      end
      expect(counts).to match [100_000, be < 100]
    end

    it "is exact under an overhead target too, where the hook would rest" do
      script = <<~RUBY
        def count = Profiler.allocation_count.then { |before| 100_000.times { Object.new } && Profiler.allocation_count - before }
        Profiler.start(allocations: true, overhead_target_percentage: 0.1)
        sleep 4
        counts = Array.new(2) { 2_000_000.times { Object.new } && count }
        print counts.last, " ", Profiler.stop.totals[:alloc_objects].fdiv(4_200_000).round(1)
      RUBY
      expect(run_ruby("require 'profiler'\n#{script}")).to eq "100000 1.0"
    end

    it "is nil unless a session has allocations on" do
      counts = [Profiler.allocation_count]
      [{}, { heap: true }, { allocations: true }].each do |options|
        Profiler.profile(**options) { counts << Profiler.allocation_count }
      end
      expect(counts << Profiler.allocation_count).to match [nil, nil, nil, Integer, nil]
    end
  end
end
