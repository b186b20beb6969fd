# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Finding who holds a connection pool" do
  include Hazard

  it "lets another Ractor collect garbage" do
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
