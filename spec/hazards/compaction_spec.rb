# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "A garbage collection that runs beside the GVL hooks" do
  include Hazard

  before { skip "this Ruby has no GVL hooks" if RUBY_VERSION < "3.2" }

  # A thread that wakes fires READY without the GVL, while compaction keeps the pages that it has emptied unreadable.
  it "survives threads that wake during compaction" do
    # Only a young heap has its Threads on the pages that compaction empties, so each try is a new process.
    count(20, 200).times { expect(result_of(<<~RUBY)).to be true }
      Profiler.start
      pause = 0.01
      3.times do
        # Each Thread lands on a page of its own, among objects that will move.
        movable = []
        gate = Queue.new
        threads = Array.new(200) do
          movable << Array.new(400) { Object.new }
          Thread.new { sleep(gate.pop) }
        end
        movable.each { |objects| objects.select!.with_index { |_, index| index.even? } }
        threads.each { gate << (rand * pause) }
        Thread.pass until gate.empty?
        started = now
        GC.compact
        pause = now - started
        threads.each(&:join)
      end
      sampling?
    RUBY
  end

  # Ruby 3.2 fires RESUMED while it still counts the Ractor as blocked, so another Ractor's collection goes on.
  context "when another Ractor collects" do
    let(:helpers) { <<~RUBY }
      # Defines step_0 to step_<depth>. Each calls the next, and the last one sleeps.
      def define_steps(depth)
        depth.times { |index| Object.class_eval("def step_\#{index}(time) = step_\#{index + 1}(time)") }
        Object.class_eval("def step_\#{depth}(time) = sleep(time)")
      end
      def collect_in_ractor(method)
        Ractor.new(method) { |name| GC.send(name).then { sleep 0.001 } until File.exist?("enough") }
      end
    RUBY

    # A wait on a deep, new stack makes the table of frames grow, and so move, while it is being marked.
    # The interval is long so that no tick adds those frames first.
    it "survives the marking of a recording that a wait is added to" do
      skip "under AddressSanitizer, tables come from malloc" if ENV["PROFILER_SANITIZE"]&.include?("address")

      outcome = survive(<<~RUBY, env: { "LD_PRELOAD" => Hazard.extension("slow_remap") })
        #{helpers}
        define_steps(5000)
        collect_in_ractor(:start)
        Array.new(#{count(2, 100)}) do
          samples_in(Profiler.profile(interval_ms: 200, max_depth: 6000) { step_0(0.25) }, "step_5000").any?
        end
      RUBY
      expect(outcome).to have_attributes(result: all(be(true)), output: include("moved"))
    end

    # The hook must not read frames and labels as they move, nor keep addresses that marking has not pinned.
    it "keeps the frames and labels of a wait that ends during compaction" do
      skip "later Rubies stop a thread before RESUMED while a collection runs" if RUBY_VERSION >= "3.3"

      expect(result_of(<<~RUBY)).to eq [[true, "kept"]]
        #{helpers}
        collector = collect_in_ractor(:compact)
        Profiler.start(interval_ms: 0.1, signals: false)
        profiles = Array.new(#{count(150, 2000)}) do
          define_steps(200) # new methods, which the next compaction will move
          Profiler.with_labels(label: "kept".dup) { 10.times { step_0(0.001 + (rand * 0.005)) } }
          Profiler.flush
        end
        # Ruby 3.2.2 can crash if samples are read beside that compaction: see docs/safety.md.
        File.write("enough", "") && collector.take
        profiles.map do |profile|
          samples_in(profile, "step_200").map do |sample|
            [sample.frames.filter_map { _1.name[/step_(\\d+)/, 1]&.to_i }.sort == [*0..200], sample.labels["label"]]
          end
        end.flatten(1).uniq
      RUBY
    end
  end
end
