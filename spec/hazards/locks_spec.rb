# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Finding the holders of locks", :collector do
  include Hazard

  it "survives holders that are killed or abandoned, and locks that are collected and moved" do
    flags = ["-r", File.expand_path("../support/small_scheduler", __dir__)]
    expect(result_of(<<~RUBY, flags:)).to eq [true, true]
      require "monitor"
      def hold(lock) = lock.synchronize { sleep(0.001) && Array.new(3000) { "x" * 50 } }
      Profiler.start(interval_ms: 1)
      profiles = Array.new(#{count(30, 3000)}) do |round|
        lock = round.even? ? Mutex.new : Monitor.new
        threads = Array.new(4) { Thread.new { loop { hold(lock) } } }
        threads << Thread.new do
          abandoned = Mutex.new
          Fiber.new { abandoned.lock && Fiber.yield }.resume
          Thread.new { abandoned.lock }.tap { sleep 0.002 }.kill.join
          own = Mutex.new
          SmallScheduler.run { 8.times { Fiber.schedule { 2.times { own.synchronize { sleep 0.001 } } } } }
        end
        threads.first.kill
        round % 5 == 0 ? GC.compact : GC.start(immediate_sweep: false)
        threads.last.join
        threads.each(&:kill).each(&:join)
        Profiler.flush
      end
      held = profiles.flat_map(&:samples).select { _1.labels["holds"] == "lock" }
      [true, false].map { |in_thread| held.any? { |sample| sample.frames.any? { _1.name == "Object#hold" } == in_thread } }
    RUBY
  end
end
