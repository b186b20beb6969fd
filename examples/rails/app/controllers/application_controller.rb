# frozen_string_literal: true

# Says in two headers what each action cost by its thread's own clocks, to compare with the profile.
class ApplicationController < ActionController::Base
  around_action :report_time

  private

  def report_time
    wall_ns = clock_ns(Process::CLOCK_MONOTONIC)
    cpu_ns = clock_ns(Process::CLOCK_THREAD_CPUTIME_ID)
    yield
    response.headers["x-cpu-ns"] = (clock_ns(Process::CLOCK_THREAD_CPUTIME_ID) - cpu_ns).to_s
    response.headers["x-wall-ns"] = (clock_ns(Process::CLOCK_MONOTONIC) - wall_ns).to_s
    response.headers["x-pid"] = Process.pid.to_s
  end

  def clock_ns(clock) = Process.clock_gettime(clock, :nanosecond)
end
