# frozen_string_literal: true

require "io/wait"

# Runs the stress program, and ends it if it falls silent or one of its jobs stands still.
module NativeWatchdog
  PATIENCE_SECONDS = 60

  def self.run(*command)
    IO.popen(command, pgroup: true) do |output|
      watch(output)
    rescue StandardError, Interrupt
      Process.kill(:KILL, -output.pid)
      raise
    end
    raise "the stress program failed: #{Process.last_status}" unless Process.last_status.success?
  end

  def self.watch(output)
    moved = {}
    while output.wait_readable(PATIENCE_SECONDS)
      line = output.gets or return
      line.match?(/\A[\d ]+$/) ? check_progress(line.split, moved) : puts(line)
    end
    raise "deadlock: no output for #{PATIENCE_SECONDS} s"
  end

  def self.check_progress(rounds, moved)
    now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    rounds.each_with_index do |round, job|
      moved[job] = [round, now] unless moved.dig(job, 0) == round
      raise "deadlock: job #{job} stood still for #{PATIENCE_SECONDS} s" if now - moved[job].last > PATIENCE_SECONDS
    end
  end
end

namespace :native do
  desc "Sample native frames under threads, dlopen, malloc, fork and YJIT, for 600 seconds by default"
  task :stress, [:seconds] => :compile do |_, arguments|
    yjit = system(RbConfig.ruby, "--yjit", "-e", "exit RubyVM::YJIT.enabled?", err: File::NULL)
    puts "#{RUBY_DESCRIPTION}, #{yjit ? "with" : "without"} YJIT"
    NativeWatchdog.run(RbConfig.ruby, *("--yjit" if yjit), "-Ilib", "spec/stress/native_frames.rb",
                       arguments.fetch(:seconds, "600"))
    puts "No crash and no deadlock."
  end
end
