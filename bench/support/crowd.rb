# frozen_string_literal: true

require "rbconfig"

# A core that this process has to share, as in a busy container.
module Crowd
  BUSY_LOOPS = 4
  # It also ends by itself, in case this process is killed.
  BUSY_LOOP = "puts; $stdout.flush; 1_000_000.times {} while Process.ppid == Integer(ARGV[0])"

  class << self
    def around
      cores = File.read("/proc/self/status")[/^Cpus_allowed_list:\s*(\S+)/, 1]
      pin(cores[/\d+\z/])
      loops = Array.new(BUSY_LOOPS) { IO.popen([RbConfig.ruby, "--disable-gems", "-e", BUSY_LOOP, Process.pid.to_s]) }
      loops.each { |busy| busy.gets or raise "a busy loop did not start" }
      yield
    ensure
      loops&.each { |busy| Process.kill(:KILL, busy.pid) && busy.close }
      pin(cores)
    end

    private

    # New threads and processes inherit this.
    def pin(cores) = system("taskset", "-acp", cores, Process.pid.to_s, out: File::NULL, exception: true)
  end
end
