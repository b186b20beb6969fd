# frozen_string_literal: true

require "json"
require "open3"
require "rbconfig"
require "stringio"
require "time"
require "timeout"
require "tmpdir"

# Runs the `profiler` executable in a directory of the example's own.
module CommandLine
  attr_reader :directory

  def root = File.expand_path("../..", __dir__)
  def executable = [RbConfig.ruby, File.join(root, "exe/profiler")]
  def ruby = RbConfig.ruby
  def path(name) = File.join(directory, name)
  def ms(count) = count * 1_000_000

  # Standard output, standard error and the status.
  def profiler(*arguments, env: {}, **options)
    out, err, status = Open3.capture3(env, *executable, *arguments, chdir: directory, **options)
    [out.force_encoding(Encoding::UTF_8), err.force_encoding(Encoding::UTF_8), status]
  end

  # The same in this process, which is quicker, for the commands that only read.
  def profiler_here(*arguments)
    require "profiler/cli/cli"
    streams = [$stdout, $stderr]
    out = $stdout = StringIO.new
    err = $stderr = StringIO.new
    status = Dir.chdir(directory) { Profiler.const_get(:CLI).new.call(arguments) }
    [out.string.force_encoding(Encoding::UTF_8), err.string.force_encoding(Encoding::UTF_8), status]
  ensure
    $stdout, $stderr = streams
  end

  def output_of(*arguments)
    out, err, status = profiler_here(*arguments)
    expect(status).to eq(0), err
    out
  end

  def json_of(*arguments) = JSON.parse(output_of(*arguments, "--json"), symbolize_names: true)

  # Yields standard input, standard output with standard error, and the waiting thread, in a new process group.
  def in_background(*arguments)
    Open3.popen2e(*executable, *arguments, chdir: directory, pgroup: true) do |input, output, waiter|
      Timeout.timeout(60) { yield input, output, waiter }
    ensure
      ProcessGroup.kill(waiter.pid) if waiter.alive?
    end
  end

  def write_file(name, text)
    FileUtils.mkdir_p(File.dirname(path(name)))
    File.binwrite(path(name), text)
    path(name)
  end

  def write_profile(name, ...) = write_file(name, ProfileBuilder.build(...).to_pprof)

  def window_start = Time.utc(2025, 3, 1, 14)

  # A minute's profile in windows/, named as the directory exporter names it.
  def write_window(second, pid: 1, **options, &block)
    started_at = window_start + second
    profile = ProfileBuilder.build(started_at:, duration_ns: ms(60_000), **options, &block).with_labels("pid" => pid)
    write_file("windows/profiler-#{started_at.strftime("%Y%m%dT%H%M%S.%6NZ")}-#{pid}.pb.gz", profile.to_pprof)
  end
end

RSpec.shared_context "with the command line" do
  include CommandLine

  around do |example|
    Dir.mktmpdir("command line") do |directory|
      @directory = File.realpath(directory)
      example.run
    end
  end
end
