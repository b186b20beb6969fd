# frozen_string_literal: true

require "monitor"

# Programs in which one method holds what others wait for. Each gives the seconds that its waiters measured.
module Contention
  PAUSE = 0.002

  class << self
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

    def burn(seconds, deadline = now + seconds)
      nil while now < deadline
    end

    def prepare(program)
      require "connection_pool" if program == :connection_pool
      require "async" if program == :fiber_lock
      return unless program == :active_record

      require "active_record"
      ActiveRecord::Base.establish_connection(adapter: "sqlite3", database: ":memory:", pool: 2, checkout_timeout: 60)
    end

    def slow(computes) = computes ? burn(0.03) : sleep(0.03)
    def quick = 20.times { nil }

    # A call of the waiters takes microseconds, so all that they measure is the wait for the GVL.
    def gvl(seconds)
      deadline = now + seconds
      waiters = Array.new(3) { Thread.new { until_then(deadline) { timed { File.file?("/") } } } }
      slow(true) while now < deadline
      waiters.sum(&:value)
    end

    def mutex(seconds) = threads(seconds, Mutex.new.method(:synchronize))
    def monitor(seconds) = threads(seconds, Monitor.new.method(:synchronize))
    def busy_mutex(seconds) = threads(seconds, Mutex.new.method(:synchronize), computes: true)

    def connection_pool(seconds)
      threads(seconds, ConnectionPool.new(size: 2, timeout: 60) { Object.new }.method(:with), slow_ones: 2)
    end

    def active_record(seconds)
      threads(seconds, ActiveRecord::Base.connection_pool.method(:with_connection), slow_ones: 2)
    end

    def fiber_lock(seconds)
      lock = Mutex.new.method(:synchronize)
      Sync { |task| Array.new(21) { |at| task.async { take_turns(seconds, lock, at.zero?, false) } }.sum(&:wait) }
    end

    private

    # Quick holders queue behind the slow ones.
    def threads(seconds, hold, computes: false, slow_ones: 1)
      Array.new(slow_ones + 4) { |at| Thread.new { take_turns(seconds, hold, at < slow_ones, computes) } }.sum(&:value)
    end

    def take_turns(seconds, hold, is_slow, computes)
      until_then(now + seconds) do
        asked = now
        waited = hold.call { (now - asked).tap { is_slow ? slow(computes) : quick } }
        # A sleep that ends late has waited for the GVL.
        waited + timed { sleep PAUSE } - PAUSE
      end
    end

    def until_then(deadline)
      waited = 0.0
      waited += yield while now < deadline
      waited
    end

    def timed
      started = now
      yield
      now - started
    end
  end
end
