# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Fibers under a scheduler", :collector do
  include Hazard

  let(:flags) { ["-r", File.expand_path("../support/small_scheduler", __dir__)] }

  it "keep their frames and labels while they wait through collections and compaction" do
    expect(result_of(<<~RUBY, flags:)).to eq [true]
      Profiler.start(**SIGNALS.except(:allocations, :heap))
      profiles = Array.new(#{count(3, 100)}) do |round|
        profile = nil
        SmallScheduler.run do
          gate = Queue.new
          50.times do |task|
            Object.class_eval("def wait_\#{task}(gate) = gate.pop")
            Fiber.schedule { Profiler.with_labels(task: task.to_s) { send(:"wait_\#{task}", gate) } }
          end
          2.times { sleep(0.002) && GC.compact }
          profile = Profiler.flush
          gate.close
        end
        [profile, Profiler.flush]
      end
      waits = profiles.flatten.flat_map { samples_in(_1, "#wait_") }.select { _1.labels["state"] == "waiting in a fiber" }
      waits.map { |wait| wait.frames.any? { _1.name == "Object#wait_\#{wait.labels["task"]}" } }.uniq
    RUBY
  end

  it "are collected when they are short or abandoned, and leave memory flat" do
    alive, growth = result_of(<<~RUBY, flags:)
      def resident_mb = File.read("/proc/self/statm").split[1].to_i * 4096 / 1e6
      def batch = SmallScheduler.run { 1000.times { |task| Fiber.schedule { task.even? ? sleep : sleep(0) } } }
      Profiler.start
      sizes = Array.new(#{count(10, 1000)}) do
        batch
        GC.start
        Profiler.flush && resident_mb
      end
      [ObjectSpace.each_object(Fiber).count, sizes.last - sizes[sizes.size / 5]]
    RUBY
    note("#{alive} fibers left; #{growth.round(1)} MB gained")
    expect(alive).to be < 1000
    expect(growth).to be < 5 unless ENV["PROFILER_SANITIZE"]
  end

  it "leave a forked child none of the parent's waits" do
    expect(result_of(<<~RUBY, flags:)).to eq 0
      def parents_wait(gate) = gate.pop
      Profiler.start
      gate = Queue.new
      parent = Thread.new { SmallScheduler.run { 20.times { Fiber.schedule { parents_wait(gate) } } && gate.pop } }
      wait_until { samples_in(Profiler.flush, "parents_wait").any? }
      ending = ending_of { exit!(samples_in(Profiler.profile { sleep(0.02) && GC.start }, "parents_wait").size) }
      gate.close && parent.join
      ending
    RUBY
  end
end
