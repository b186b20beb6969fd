# frozen_string_literal: true

# What this process has used.
module Meter
  module_function

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  # Of all threads, from getrusage. The process's CPU clock moves only at kernel ticks while setitimer is armed.
  def cpu = Process.times.then { |times| times.utime + times.stime }

  def cpu_of
    before = cpu
    yield
    cpu - before
  end

  def wall_of
    before = now
    yield
    now - before
  end

  def megabytes(field = "VmRSS") = File.read("/proc/self/status")[/^#{field}:\s*(\d+)/, 1].to_i * 1024 / 1e6
end
