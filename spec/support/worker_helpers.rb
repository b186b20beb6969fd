# frozen_string_literal: true

require "logger"
require "open3"
require "rbconfig"
require "stringio"
require "tmpdir"

# Waiting, burning CPU and running programs, for the specs of workers and exporters.
module WorkerHelpers
  LIB = File.expand_path("../../lib", __dir__)
  PATIENCE_SECONDS = 30
  Outcome = Struct.new(:out, :err, :status)
  PRELUDE = <<~RUBY
    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def cpu = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID)
    def burn(seconds) # as in Workload.burn
      finish = cpu + seconds
      2000.times { } while (used = cpu) < finish || (used > finish + 0.01 && finish = used + 0.02)
    end
    def wait_for = (sleep 0.005 until yield)
    $stdout.sync = true
  RUBY

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def wait_for
    give_up = now + PATIENCE_SECONDS
    until yield
      raise "the condition did not come true in #{PATIENCE_SECONDS} s" if now > give_up

      sleep(0.005)
    end
  end

  # As in Workload.burn.
  def burn(seconds)
    finish = Workload.cpu + seconds
    while (used = Workload.cpu) < finish || used > finish + 0.01
      finish = used + 0.02 if used > finish
      2000.times { nil }
    end
  end

  def burn_until_sampled(seconds)
    enough = Profiler.stats[:samples] + 4
    burn(seconds)
    give_up = now + PATIENCE_SECONDS
    burn(0.005) until (sampled = Profiler.stats[:samples] >= enough) || now > give_up
    raise "no samples came in #{PATIENCE_SECONDS} s" unless sampled
  end

  # Runs a program in #directory. It is over when all its descendants have closed their output, a daemon too.
  def run_program(code, env: {}, library: "profiler")
    command = [RbConfig.ruby, "-I", LIB, "-r", library, "-e", PRELUDE + code]
    Open3.popen3(env, *command, chdir: directory, pgroup: true) do |input, *outputs, process|
      input.close
      readers = outputs.map { |output| Thread.new { output.read } }
      unless readers.all? { |reader| reader.join(PATIENCE_SECONDS) }
        Process.kill(:KILL, -process.pid)
        raise "the program hung"
      end
      Outcome.new(*readers.map(&:value), process.value)
    end
  end

  def saved_profiles(subdirectory = "profiles")
    Dir.glob(File.join(directory, subdirectory, "*.pb.gz")).map { |path| Profiler::Profile.load(path) }
  end

  def method_names(profiles) = profiles.flat_map(&:samples).flat_map(&:frames).map(&:name).uniq
end

RSpec.shared_context "with a directory and a log" do
  include WorkerHelpers

  attr_reader :directory

  let(:log) { StringIO.new }

  around do |example|
    previous = Profiler.logger
    Profiler.logger = Logger.new(log)
    Dir.mktmpdir do |path|
      @directory = File.realpath(path)
      example.run
    end
  ensure
    Profiler.logger = previous
  end
end
