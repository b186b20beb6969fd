# frozen_string_literal: true

require "fileutils"
require "tmpdir"
require_relative "../support/process_group"

# Runs a script in a Ruby of its own, under a watchdog. fixtures/prelude.rb has what every script can use.
module Hazard
  LONG = ENV["PROFILER_HAZARDS"] == "long"
  WATCHDOG_SECONDS = Integer(ENV.fetch("PROFILER_WATCHDOG_SECONDS", LONG ? 1500 : 90))
  RACTORS = RUBY_VERSION >= "3.3"
  FIXTURES = File.expand_path("fixtures", __dir__)
  EXTENSION = File.expand_path("../../ext/profiler", __dir__)
  RUBY = [RbConfig.ruby, "-W:no-experimental", "-I", File.expand_path("../../lib", __dir__),
          "-r", File.join(FIXTURES, "prelude")].freeze

  Outcome = Struct.new(:status, :output, :log, :result)

  def self.included(group)
    group.let(:folder) { Dir.mktmpdir }
    group.after { FileUtils.remove_entry(folder) }
  end

  # Builds fixtures/<name>.c as an extension, once.
  def self.extension(name)
    (@extensions ||= {})[name] ||= begin
      folder = Dir.mktmpdir
      at_exit { FileUtils.remove_entry(folder) }
      headers = RbConfig::CONFIG.values_at("rubyhdrdir", "rubyarchhdrdir").flat_map { |path| ["-isystem", path] }
      File.join(folder, "#{name}.so").tap do |library|
        system("cc", "-shared", "-fPIC", *headers, "-I", EXTENSION, "-o", library, File.join(FIXTURES, "#{name}.c"),
               exception: true)
      end
    end
  end

  # The first in bin/test, the second in `rake hazards`.
  def count(quick, long) = LONG ? long : quick

  # The value of the script's last expression. The process must end well.
  def result_of(...) = survive(...).result

  def survive(...)
    attempt(...).tap do |outcome|
      expect(outcome.status).to be_success, "#{outcome.status}\n#{outcome.output}#{outcome.log[0, 6000]}"
    end
  end

  def attempt(script, env: {}, flags: [], gems: false)
    # With M:N threads, Ruby can crash as it exits, with or without a profiler.
    ending = "exit!(0)" if env["RUBY_MN_THREADS"]
    File.write(path("script.rb"), "hand_back(begin; #{script}\nend)\n#{ending}")
    FileUtils.rm_f(path("result"))
    status = watch(spawn(env, *RUBY, *flags, *("--disable-gems" unless gems), "script.rb",
                         chdir: folder, pgroup: true, in: File::NULL, out: path("output"), err: path("log")))
    result = Marshal.load(File.binread(path("result"))) if File.exist?(path("result")) # rubocop:disable Security/MarshalLoad
    Outcome.new(status, text("output"), text("log"), result)
  end

  def path(name) = File.join(folder, name)

  # For the figures that `rake hazards` prints.
  def note(figures) = LONG && RSpec.configuration.reporter.message("    #{figures}")

  private

  def text(name) = File.read(path(name), encoding: "UTF-8").scrub

  def watch(pid)
    waiter = Process.detach(pid)
    waiter.join(WATCHDOG_SECONDS) or raise "the script hung:\n#{text("output")}#{text("log")}"
    waiter.value
  ensure
    ProcessGroup.kill(pid)
  end
end
