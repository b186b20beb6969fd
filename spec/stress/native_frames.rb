# frozen_string_literal: true

# Samples native frames at the highest rate while threads do all that could deadlock or crash an unwinder.
# Usage: ruby -Ilib spec/stress/native_frames.rb SECONDS. It prints a line each second, for a watchdog to read.

require "profiler"
require "tmpdir"
require "zlib"
require_relative "../fixtures/burner/build"

# The jobs, each of which is repeated on a thread of its own.
class NativeStress
  # These jobs interrupt system calls, which would make `signals: :auto` give up SIGPROF, and native frames with it.
  OPTIONS = { native: true, signals: true, interval_ms: 0.1 }.freeze
  JOBS = %i[nest churn_malloc require_extension reload_library fork_child native_thread compress switch_fibers
            hasten_signals].freeze
  # Ruby never unloads an extension, so children do the rest.
  REQUIRE_LIMIT = 2000
  TEXT = Random.new(1).bytes(100_000).unpack1("H*").freeze

  def initialize(folder)
    @folder = folder
    @library = BurnerBuild.into(folder)
    @rounds = JOBS.to_h { |job| [job, 0] }
    @native_samples = 0
    # glibc itself can leave the loader broken in a child that was forked during another thread's dlopen.
    @loader = Mutex.new
    require @library
  end

  def run(seconds)
    Profiler.start(**OPTIONS)
    @running = true
    threads = JOBS.map { |job| Thread.new { repeat(job) } }
    watch(seconds)
    @running = false
    threads.each(&:join)
    finish
  end

  private

  def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)

  def repeat(job)
    Thread.current.abort_on_exception = true
    loop do
      send(job)
      Thread.pass
      @rounds[job] += 1
      break unless @running
    end
  end

  def watch(seconds)
    deadline = now + seconds
    while now < deadline
      sleep 1
      count(Profiler.flush)
      puts @rounds.values.join(" ")
    end
  end

  def count(profile)
    @native_samples += profile.samples.sum { |sample| sample.frames.any?(&:native?) ? sample.values[:samples] : 0 }
  end

  def finish
    count(Profiler.stop)
    stats = Profiler.stats.slice(:signals_received, :dropped_samples, :trigger)
    puts "#{@native_samples} native samples; #{stats}; rounds: #{@rounds}"
    abort "no sample had native frames" if @native_samples.zero?
    abort "SIGPROF was given up on the way" unless stats[:trigger] == :setitimer
  end

  def nest
    Thread.new { 10.times { Burner.outer(0.1) { Burner.ensured(0.1) { Burner.deep(200, 0.1) } } } }.join
    catch(:out) { Burner.outer(1) { throw :out } }
    Burner.misdescribed(1)
  end

  def churn_malloc = Burner.churn_malloc(100_000)
  def native_thread = Burner.both_on_native_thread(5)
  def hasten_signals = Burner.hasten_signals(100)
  def compress = Zlib::Deflate.deflate(TEXT)

  def switch_fibers
    numbers = Enumerator.new { |out| 300.times { |number| out << number.to_s.match?(/(\d)\1/) } }
    loop { numbers.next }
  end

  def with_copy(name)
    path = File.join(@folder, "#{name}-#{Process.pid}-#{@rounds[name]}", "burner.so")
    FileUtils.mkdir_p(File.dirname(path))
    FileUtils.cp(@library, path)
    yield path
    FileUtils.remove_entry(File.dirname(path))
  end

  def require_extension
    return sleep(0.1) if @rounds[:require_extension] > REQUIRE_LIMIT

    with_copy(:require_extension) { |path| require path }
  end

  def reload_library = with_copy(:reload_library) { |path| 20.times { @loader.synchronize { Burner.reload(path) } } }

  def fork_child
    pid = @loader.synchronize { fork { profile_child } }
    status = Process.wait2(pid).last
    abort "a child failed: #{status}" unless status.success?
  end

  def profile_child
    Profiler.profile(**OPTIONS) do
      with_copy(:fork_child) { |path| require path }
      Burner.churn_malloc(20_000)
      Burner.inner(10)
    end
    exit!(0)
  end
end

$stdout.sync = true
Dir.mktmpdir { |folder| NativeStress.new(folder).run(Float(ARGV.fetch(0))) }
