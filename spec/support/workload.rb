# frozen_string_literal: true

# Work under names that a profile can be searched for, and the clocks to hold that profile against.
module Workload
  # Each method spends its time under its own name.
  class Job
    def parse(seconds) = Workload.burn(seconds)
    def render(seconds) = Workload.burn(seconds)
    def query(seconds) = sleep(seconds)
    def fetch(seconds) = sleep(seconds)
    def pop(queue) = queue.pop
    def descend(depth, &) = depth.zero? ? yield : descend(depth - 1, &)

    def mixed(seconds)
      Workload.burn(seconds)
      sleep(seconds)
    end
  end

  def self.cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
  def self.wall = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # A virtual machine's pause can count as CPU time. If one passes the deadline, burn on so that a tick can see it.
  def self.burn(seconds)
    deadline = cpu + seconds
    while (used = cpu) < deadline || used > deadline + 0.01
      deadline = used + 0.02 if used > deadline
      count = 0
      count += 1 while count < 5000
    end
  end

  def job = Job.new

  # The CPU and wall seconds that the block takes on this thread.
  def clocked
    cpu = Workload.cpu
    wall = Workload.wall
    yield
    { cpu: Workload.cpu - cpu, wall: Workload.wall - wall }
  end

  # The profile, and the most CPU seconds that it can have on this thread. It holds the end of its own start and the
  # beginning of its stop, which one garbage collection can stretch by tens of milliseconds.
  def profile_and_most_cpu(...)
    before = Workload.cpu
    [Profiler.profile(...), Workload.cpu - before]
  end

  def samples_in(profile, method, labels = {})
    name = method.is_a?(Symbol) ? "Workload::Job##{method}" : method
    profile.samples.select do |sample|
      labels <= sample.labels && (name.nil? || sample.frames.any? { |frame| frame.name == name })
    end
  end

  def seconds_in(profile, method, type, labels = {})
    samples_in(profile, method, labels).sum { |sample| sample.values.fetch(type) } / 1e9
  end

  def named_thread(name, &)
    Thread.new(&).tap { |thread| thread.name = name }
  end

  # Keeps a thread waiting in Job#pop while the block runs.
  def with_parked_thread(name = "parked")
    gate = Queue.new
    thread = named_thread(name) { job.pop(gate) }
    Thread.pass until gate.num_waiting == 1
    yield thread
  ensure
    gate.close
    thread.join
  end
end
