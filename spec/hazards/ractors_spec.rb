# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Threads in other Ractors" do
  include Hazard

  # Ruby 3.3 and 3.4 never schedule a Ractor again if one of its threads ends while another Ractor waits for a native
  # thread (Ruby bug 20905). That needs no profiler, so they get one Ractor at a time.
  let(:ractors) { RUBY_VERSION.start_with?("3.3.", "3.4.") ? 1 : 4 }

  it "start and end as before, and are let go while the main Ractor sleeps" do
    # Ruby 3.3 keeps these dead threads itself.
    few = RUBY_VERSION.start_with?("3.3.") ? anything : be < 100
    expect(result_of(<<~RUBY)).to all match(sums: [8 * 2000], kept: few, sampling: true)
      def churn = Array.new(8) { Thread.new { 2000.times { |number| number * number } } }.sum(&:value)
      TRIGGERS.map do |options|
        Profiler.start(**options.except(:allocations, :heap))
        sums = Array.new(#{count(3, 100)}) do
          Array.new(#{ractors}) { Ractor.new { Array.new(50) { churn } } }.map { value_of(_1) }
        end
        GC.start
        kept = ObjectSpace.count_tdata_objects[Thread]
        { sums: sums.flatten.uniq, kept:, sampling: sampling? }.tap { Profiler.stop }
      end
    RUBY
  end

  it "do not make a dump of the heap hang, while other threads want the GVL" do
    expect(result_of(<<~RUBY)).to be true
      Profiler.start(interval_ms: 1)
      value_of(Ractor.new { 1 })
      600.times { |index| Object.class_eval("def step_\#{index} = \#{index.zero? ? "sleep(0.02)" : "step_\#{index - 1}"}") }
      step_599
      beside_busy_threads(1) { File.open("heap.json", "w") { ObjectSpace.dump_all(output: _1) } }
      sampling?
    RUBY
  end

  it "never meet a fiber of the profiler's own in Ruby's pool of stacks, which has no lock before 4.0" do
    expect(result_of(<<~RUBY)).to eq(switched: RUBY_VERSION >= "4", beside: RUBY_VERSION >= "4", afterwards: true)
      def reads_fibers? = Profiler.start.then { Profiler.stats[:fibers] }.tap { Profiler.stop }
      ractor = Ractor.new { Ractor.receive }
      switches = 0
      beside = TracePoint.new(:fiber_switch) { switches += 1 }.enable { reads_fibers? }
      value_of(ractor << :end)
      wait_until { Ractor.count == 1 }
      { switched: switches.positive?, beside:, afterwards: reads_fibers? }
    RUBY
  end

  context "when they are sampled" do
    before { skip "needs Ruby 3.3 and exact samples" unless Hazard::RACTORS }

    it "keep their own labels while sessions start, flush and stop, and the heap is collected" do
      expect(result_of(<<~RUBY)).to eq [[2, "a"], [3, "b"]]
        Profiler.profile {} # so that fibers are read on every Ruby
        def descend(depth, &block) = depth.zero? ? yield : descend(depth - 1, &block)
        # Before 4.0, Ruby itself crashes when two Ractors make fibers at once.
        def work(own) = own == "a" || RUBY_VERSION >= "4" ? Fiber.new { burn(0.0001) }.resume : burn(0.0001)
        def step(own) = descend(rand(50)) { Array.new(200, &:to_s) && work(own) || sleep(rand * 0.0005) }
        ractors = %w[a b].map do |name|
          Ractor.new(name) { |own| Profiler.with_labels(own:) { step(own) } until File.exist?("enough") }
        end
        profiles = Array.new(#{count(10, 500)}) do |round|
          Profiler.start(**TRIGGERS[round % 2].except(:allocations, :heap))
          GC.start(full_mark: round.even?, immediate_sweep: false)
          [Profiler.profile(exact: round % 5 != 4) { sleep 0.01 }, sleep(0.02) && Profiler.flush, Profiler.stop]
        end
        File.write("enough", "") && ractors.each { value_of(_1) }
        profiles.flatten.flat_map(&:samples).map { _1.labels.values_at("ractor id", "own") }.select(&:last).uniq.sort
      RUBY
    end

    # Before 4.0, Ruby hangs in a child that was forked while another Ractor held the VM's lock. Allocating takes that
    # lock, and so do `rand` and a method's first call. So these Ractors only spin, and have done so before the forks.
    it "leave a forked child able to profile", :forks do
      expect(result_of(<<~RUBY)).to all eq 0
        def descend(depth) = depth.zero? ? burn(0.0001) : descend(depth - 1)
        def spin(turns) = (descend(turns % 50) while (turns -= 1) > 0)
        def work(main) = [spin(200), main << :warm, spin(1 << 40)]
        2.times { Ractor.new(Ractor.current) { |main| Profiler.with_labels(own: "label") { work(main) } } }
        2.times { Ractor.receive }
        Profiler.start(interval_ms: 0.1)
        endings = Array.new(#{count(5, 200)}) do
          sleep 0.01
          ending_of { exit!(Profiler.profile { sleep 0.01 }.threads.map(&:name) == ["main"] ? 0 : 1) }
        end
        hand_back(endings)
        exit!(0)
      RUBY
    end
  end
end
