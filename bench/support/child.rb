# frozen_string_literal: true

require "fileutils"
require "io/wait"
require "json"
require "rbconfig"

# A process that holds one contender and one class of bench/jobs, and sleeps between calls.
class Child
  class Failed < StandardError; end

  YJIT = Gem.ruby_version >= Gem::Version.new("3.2") && RubyVM.const_defined?(:YJIT)
  PATIENCE_SECONDS = 90
  LOG = File.expand_path("../../tmp/bench/children.log", __dir__)

  attr_reader :contender

  def initialize(contender, job)
    @contender = contender
    FileUtils.mkdir_p(File.dirname(LOG))
    command = [RbConfig.ruby, *("--yjit" if YJIT), File.join(__dir__, "serve.rb"), contender, job]
    @pipe = IO.popen(command, "r+", err: [LOG, "a"])
  end

  def await_boot = answer

  def call(method, **arguments)
    @pipe.puts(JSON.generate([method, arguments]))
    answer
  rescue Errno::EPIPE
    raise Failed, "its process ended"
  end

  def close
    return if @pipe.closed?

    Process.kill(:KILL, @pipe.pid)
    @pipe.close
  end

  private

  def answer
    raise Failed, "no answer in #{PATIENCE_SECONDS} s" unless @pipe.wait_readable(PATIENCE_SECONDS)

    JSON.parse(@pipe.gets || raise(Failed, "its process ended"), symbolize_names: true).first
  end
end
