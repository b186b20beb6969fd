# frozen_string_literal: true

require "json"

RSpec.describe "allocation hooks and their host", :collector do
  include UserProgram

  # Gives what the script's last line evaluates to, and the log.
  def outcome_of(script)
    JSON.parse(run_ruby(<<~RUBY))
      require "profiler"
      require "json"
      LOG = []
      def LOG.warn(line) = push(line)
      def LOG.info(_line) = nil
      Profiler.logger = LOG
      Kept = Struct.new(:id)
      KEPT = []
      def keep(count) = count.times { KEPT << Kept.new(1) && "y" * 50 }
      def kept(profile, type) = profile.samples.sum { _1.labels["allocation class"] == "Kept" ? _1.values[type] : 0 }
      def value_of(ractor) = ractor.respond_to?(:value) ? ractor.value : ractor.take
      result = begin
        #{script}
      end
      puts JSON.generate([result, LOG])
    RUBY
  end

  def refusals_after(setup)
    outcome_of(<<~RUBY)
      #{setup}
      errors = %i[allocations heap].map { |name| Profiler.start(name => true) rescue $!.inspect }
      types = nil
      exporter = ->(profile) { types = profile.totals.keys }
      worker = Profiler::Worker.new(exporter:, allocations: true, heap: true).start
      worker.wait_until_running
      worker.stop
      [*errors, types]
    RUBY
  end

  def be_refused_for(bug)
    match [[/ArgumentError: allocations .*#{bug}/, /ArgumentError: heap .*#{bug}/,
            %w[samples cpu wall delay rss_growth]],
           [/going on without allocations and heap: .*#{bug}/]]
  end

  it "are refused on a Ruby that they crash, where a worker goes on", if: MemoryWorkload::HOOK_CRASHES do
    expect(refusals_after("")).to be_refused_for("19482")
  end

  context "when a Ractor would crash them", unless: MemoryWorkload::HOOK_CRASHES do
    it("are refused") { expect(refusals_after("Ractor.new { sleep }")).to be_refused_for("meets a Ractor") }

    it "come off before it starts, while time is still sampled" do
      expect(outcome_of(<<~RUBY)).to match [[100, 0, nil, true], [/no longer sampled: .*meets a Ractor/]]
        Profiler.start(allocations: true, heap: true)
        keep(100)
        Array.new(4) { Ractor.new { 100_000.times { "x" * 50 } } }.each { value_of(_1) }
        GC.compact
        count = Profiler.allocation_count
        profile = Profiler.stop
        [kept(profile, :alloc_objects), kept(profile, :inuse_objects), count, profile.totals[:cpu] > 0]
      RUBY
    end
  end

  context "when they are safe" do
    include_context "with allocation hooks"

    it "work under GC.stress" do
      expect(outcome_of(<<~RUBY)).to eq [[[10, 10], [10, 20]], []]
        Profiler.start(allocations: true, heap: true)
        profiles = Array.new(2) do
          GC.stress = 1 # minor collections, which keeps this quick
          Profiler.with_labels(a: 1) { keep(10) && Class.new { def work = [self] }.new.work }
          Profiler.flush.tap { GC.stress = false }
        end
        profiles.map { [kept(_1, :alloc_objects), kept(_1, :inuse_objects)] }
      RUBY
    end

    it "follow objects that compaction moves" do
      expect(outcome_of(<<~RUBY)).to match [[true, [1000, 2000, 3000, 3000], be < 10], []]
        GC.auto_compact = true
        Profiler.start(heap: true)
        counts = Array.new(3) { Thread.new { keep(1000) }.join && GC.start.then { kept(Profiler.flush, :inuse_objects) } }
        GC.compact
        counts << kept(Profiler.flush, :inuse_objects)
        KEPT.clear
        GC.start
        [GC.stat(:total_moved_objects) > 0, counts, kept(Profiler.stop, :inuse_objects)]
      RUBY
    end

    it "size every kind of object, whatever the collector is in the middle of" do
      expect(outcome_of(<<~RUBY)).to match [all(be_positive), []]
        GC.auto_compact = true
        FINALIZER = proc {}
        Profiler.start(heap: true)
        [{ immediate_sweep: false }, { immediate_mark: false }, { full_mark: false }].map do |step|
          300.times do |index|
            object = Class.new(Kept) { include Comparable }.new(index)
            def object.scope = binding
            ObjectSpace.define_finalizer(object, FINALIZER)
            KEPT[index / 2] = [object.scope, eval("-> { /a\#{index}/.match('a1') }").call, 2**(70 + index), :"s\#{index}",
                               Fiber.new { Fiber.yield }.tap(&:resume), File.open(IO::NULL, &:itself)]
          end
          GC.start(**step)
          Profiler.flush.totals[:inuse_space]
        end
      RUBY
    end

    it "share the process with Ruby's own allocation tracing" do
      expect(outcome_of(<<~RUBY).first).to eq [500, true]
        require "objspace"
        Profiler.start(allocations: true, heap: true)
        ObjectSpace.trace_object_allocations { keep(500) }
        [kept(Profiler.stop, :alloc_objects), ObjectSpace.allocation_sourceline(KEPT.last).positive?]
      RUBY
    end

    it "let a child profile afresh, and a program exit without stopping", :forks do
      expect(outcome_of(<<~RUBY)).to eq [[30, 100], []]
        Profiler.start(allocations: true, heap: true)
        keep(100)
        child = fork do
          keep(5) && GC.start
          exit(Profiler.allocation_count || kept(Profiler.profile(heap: true) { keep(30) }, :inuse_objects))
        end
        [Process.wait2(child).last.exitstatus, kept(Profiler.flush, :inuse_objects)]
      RUBY
    end
  end
end
