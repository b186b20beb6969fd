# frozen_string_literal: true

require "monitor"

RSpec.describe "delay" do
  include Workload

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
  def holding(&) = Profiler.with_trace(endpoint: "holder", &)
  def hold_asleep = sleep(0.3)

  def hold_computing(deadline = now + 300_000_000)
    nil while now < deadline
  end

  def delay(profile, method = nil, **labels)
    own = profile.samples.select { |sample| labels.all? { |key, value| sample.labels[key.name] == value } }
    own.select { |sample| !method || sample.frames.any? { _1.name.end_with?("##{method}") } }.sum { _1.values[:delay] }
  end

  # The holder begins once the others wait. Gives the profile, and the time for which it held them up.
  def contend(hold, waiters: 3, &block)
    held_ns = nil
    profile = Profiler.profile(interval_ms: 2) do
      threads = hold.call do
        Array.new(waiters) { Thread.new { hold.call { nil } } }.tap do |started|
          Thread.pass until started.all?(&:stop?)
          began_ns = now
          holding(&block)
          held_ns = now - began_ns
        end
      end
      threads.each(&:join)
    end
    [profile, waiters * held_ns]
  end

  bare = Mutex.new
  locks = { "a Mutex" => Mutex.new.method(:synchronize), "a Monitor" => Monitor.new.method(:synchronize),
            "a Mutex without a block" => ->(&work) { bare.lock && work.call.tap { bare.unlock } } }
  locks.to_a.product(%i[hold_asleep hold_computing]).each do |(name, lock), method|
    it "goes to the stack and labels of whoever has #{name}, in #{method}" do
      profile, waited_ns = contend(lock) { send(method) }
      expect(delay(profile, method, holds: "lock", "trace endpoint": "holder")).to be_within(20).percent_of(waited_ns)
    end
  end

  it "goes to the thread that keeps the GVL from the others" do
    done = false
    took_ns = nil
    profile = Profiler.profile(interval_ms: 2) do
      others = Array.new(2) { Thread.new { Thread.pass until done } }
      took_ns = clocked { hold_computing }[:wall] * 1e9
      done = true
      others.each(&:join)
    end
    # The others run now and then too, and for longer on a crowded machine.
    own_ns = samples_in(profile, :hold_computing).sum { _1.labels["state"] == "waiting for gvl" ? 0 : _1.values[:wall] }
    expect(delay(profile, :hold_computing, holds: "gvl")).to be_between(own_ns, 2.2 * took_ns)
  end

  it "is none for threads that wait for work, even under a lock" do
    queue = Queue.new
    turn, other = Array.new(2) { Mutex.new }
    condition = ConditionVariable.new
    threads = Array.new(3) { Thread.new { turn.synchronize { queue.pop } } }
    threads += Array.new(2) { Thread.new { other.synchronize { condition.wait(other) } } }
    Thread.pass until threads.all?(&:stop?)
    profile = Profiler.profile(interval_ms: 2) { other.synchronize { hold_asleep } }
    expect([delay(profile, holds: "lock"), delay(profile, holds: "pool")]).to eq [0, 0]
  ensure
    threads.each(&:kill).each(&:join)
  end

  it "gives each window its part of a wait that spans them" do
    lock = Mutex.new
    threads = Array.new(2) { Thread.new { lock.synchronize { sleep } } }
    Thread.pass until threads.all?(&:stop?)
    Profiler.start(interval_ms: 2)
    windows = [hold_asleep && Profiler.flush, hold_asleep && Profiler.stop]
    expect(windows.map { delay(_1, holds: "lock").fdiv(_1.duration_ns) }).to all(be_within(0.2).of(1))
  ensure
    threads.each(&:kill).each(&:join)
  end
end
