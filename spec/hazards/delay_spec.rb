# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Delay" do
  include Hazard

  it "includes the time for which the ticker waited for a core" do
    env = { "LD_PRELOAD" => "#{ENV.fetch("LD_PRELOAD", "")} #{Hazard.extension("slow_ticker")}" }
    expect(result_of(<<~RUBY, env:)).to be_within(0.2).of(1)
      lock = Mutex.new.lock
      waiter = Thread.new { lock.lock }
      wait_until { waiter.stop? }
      profile = Profiler.profile(interval_ms: 2) { sleep 0.5 }
      seconds_of(profile.samples.select { _1.labels["holds"] == "lock" }, :delay) * 1e9 / profile.duration_ns
    RUBY
  end

  it "lets another Ractor collect garbage while it finds who holds a connection pool" do
    expect(result_of(<<~RUBY)).to eq 300
      class Stack
        def pop = Mutex.new.then { |mutex| mutex.synchronize { ConditionVariable.new.wait(mutex) } }
      end
      class Pool
        def initialize = (@available, @key, @key_count = Stack.new, :connection, :count)
        def checkout = @available.pop
      end
      Profiler.start(interval_ms: 0.1)
      waiters = Array.new(20) { Thread.new { Pool.new.checkout } }
      wait_until { waiters.all?(&:stop?) }
      ractor = Ractor.new { 300.times { GC.start(full_mark: false) } }
      burn(0.5)
      value_of(ractor)
    RUBY
  end
end
