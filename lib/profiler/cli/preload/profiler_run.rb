# frozen_string_literal: true

# Every Ruby process under `profiler run` loads this first. That can be any version of any Ruby, so this file
# uses old syntax and never raises. It must not activate a gem either, because the program's Bundler has yet to
# choose the versions.
directory = ENV.fetch("PROFILER_RUN_DIRECTORY", "")
if File.directory?(directory)
  begin
    require "rbconfig"
    ours = ENV.fetch("PROFILER_RUN_RUBY")
    theirs = "#{RUBY_VERSION} in #{RbConfig::CONFIG["prefix"]}"
    raise LoadError, "it is Ruby #{theirs}, and profiler is built for Ruby #{ours}" unless theirs.b == ours.b

    extension_root = ENV.fetch("PROFILER_RUN_LOAD_PATH", nil)
    # Our paths go first, so that the program's own `require "profiler"` finds this copy, whatever its Gemfile says.
    $LOAD_PATH.unshift(*[File.expand_path("../../..", __dir__.to_s), extension_root].compact.uniq)
    retained = ENV.key?("PROFILER_RUN_RETAINED")
    require_relative retained ? "../recording/retained_recorder" : "../recording/recorder"
    Profiler.const_get(retained ? :RetainedRecorder : :Recorder).install(directory)
  rescue ScriptError, StandardError => e
    File.write(File.join(directory, "#{Process.pid}.note"), "a process was not profiled: #{e.message}") rescue nil # rubocop:disable Style/RescueModifier
  end
end
