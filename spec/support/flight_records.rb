# frozen_string_literal: true

# Programs that keep a flight record in "profiles", and what `profiler report` makes of it.
module FlightRecords
  include AttachablePrograms

  APPLICATION = <<~RUBY
    class Importer
      def hash_password = "x".crypt("$6$rounds=999999999$abcdefgh$")
      def wait = $stdin.gets
      def hoard = $kept = Array.new(50) { "x" * 4_000_000 }
      def compress(text) = loop { Zlib::Deflate.deflate(text, 9) }
    end
    def request(name, &) = Profiler.with_labels(user: "7") { Profiler.with_trace(endpoint: name, &) }
  RUBY

  def start_worker(options = "", exporter: 'Profiler::Exporters::Directory.new("profiles")')
    write_file("importer.rb", APPLICATION)
    start_program(%(require "./importer"; $worker = Profiler::Worker.new(exporter: #{exporter}, #{options}).start),
                  library: "profiler")
  end

  def records(pid = "*") = Dir.glob("**/.profiler-records-*/*-#{pid}-*.record", base: directory).map { path(_1) }
  def deaths(operand = "profiles") = json_of("report", operand).fetch(:deaths)
  def await = (sleep 0.02 until yield)

  def await_record(pid, pattern = //) = await { record_says?(pid, pattern) }

  # A copy has no lock, so its report shows what would be said if the process died now.
  def record_says?(pid, pattern)
    records(pid).any? { |record| deaths(write_file("copy.record", File.binread(record))).first.match?(pattern) }
  rescue Errno::ENOENT
    false
  end

  # For a state that can pass. The process is stopped for the last check, so its record cannot change before it dies.
  def kill_when(pid, pattern)
    loop do
      await_record(pid, pattern)
      Process.kill("STOP", pid)
      Process.wait(pid, Process::WUNTRACED)
      break kill(pid) if record_says?(pid, pattern)

      Process.kill("CONT", pid)
    end
  end

  # Returns once the record's lock is free.
  def kill(pid, signal = "KILL")
    Process.kill(signal, pid)
    await { records(pid).all? { |record| File.open(record) { _1.flock(File::LOCK_SH | File::LOCK_NB) } } }
  end
end

RSpec.shared_context "with flight records" do
  include_context "with attachable programs"
  include FlightRecords
end
