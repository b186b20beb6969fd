# frozen_string_literal: true

# Programs of fibers and Ractors that time themselves. Each gives a list with the seconds that each task measured, by
# method. A task's place in the list is its label "task".
module Concurrent
  FIBERS = 20
  RACTORS = 2

  module_function

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
  def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)

  def short_wait = now.then { |before| sleep(0.002) && (now - before) }
  def long_wait = now.then { |before| sleep(0.03) && (now - before) }
  def fibonacci(number) = number < 2 ? number : fibonacci(number - 1) + fibonacci(number - 2)
  def compute = cpu.then { |before| fibonacci(25) && (cpu - before) }
  def format_numbers = cpu.then { |before| 20_000.times(&:to_s) && (cpu - before) }

  def fibers(seconds)
    require "async"
    deadline = now + seconds
    Sync do |root|
      Array.new(FIBERS) { |task| root.async { repeat(task, deadline, %i[short_wait long_wait]) } }.map(&:wait)
    end
  end

  def ractors(seconds)
    Warning[:experimental] = false
    all = Array.new(RACTORS) do |task|
      Ractor.new(task, now + seconds) { |*arguments| Concurrent.repeat(*arguments, %i[compute format_numbers]) }
    end
    all.map { |ractor| ractor.respond_to?(:value) ? ractor.value : ractor.take }
  end

  # Seconds by method.
  def repeat(task, deadline, methods)
    spent = Hash.new(0.0)
    Profiler.with_labels(task:) { methods.each { |name| spent[name] += send(name) } while now < deadline }
    spent
  end
end
