# frozen_string_literal: true

require_relative "../../../profiler"
require_relative "../../settings"

module Profiler
  # Runs inside each profiled process, and leaves its samples in the directory of CLI::Spool.
  class Recorder
    PREFIX = "PROFILER_RUN_"

    class << self
      def install(directory)
        settings = ENV.select { |name, _| name.start_with?(PREFIX) }.transform_keys { _1.sub(PREFIX, "PROFILER_") }
        options = Options.new(**Settings.session_options(settings))
        recorder = new(directory, options, settings["PROFILER_FLUSH_SECONDS"]&.to_f)
        recorder.start
        at_exit { recorder.finish }
        CoreHooks.after_fork { recorder.restart }
        CoreHooks.before_exec { recorder.checkpoint }
        CoreHooks.before_daemon { recorder.checkpoint }
        on_immediate_exit { recorder.finish }
      end

      private

      # `exit!` skips at_exit, and is how many forking libraries end their children.
      def on_immediate_exit(&finish)
        [Kernel, Kernel.singleton_class, Process.singleton_class].each do |owner|
          patch = Module.new
          patch.define_method(:exit!) do |*status|
            finish.call
            super(*status)
          end
          patch.send(:private, :exit!) if owner == Kernel
          owner.prepend(patch)
        end
      end
    end

    def initialize(directory, options, flush_seconds)
      @directory = directory
      @options = options
      @flush_seconds = flush_seconds
      @session = nil
      # Shared with forked children, and released by the kernel however the last of them ends.
      @lock = File.open(File.join(directory, "lock"))
      @lock.flock(File::LOCK_SH)
    end

    def start
      @session = nil
      return unless File.directory?(@directory)

      File.write(unsaved_path, "")
      @session = Session.new(@options).start
      seconds = @flush_seconds
      HelperThread.spawn("profiler serve") { |thread| stream(thread, seconds) } if seconds
    end

    def restart = guarded { start }

    # For when the process is about to vanish, but may not: `exec` can fail.
    def checkpoint = guarded { save_last(@session&.flush) }

    def finish = guarded { save_last(@session&.stop) }

    private

    def stream(thread, seconds)
      while @session&.running?
        thread.nap(seconds)
        guarded { File.directory?(@directory) ? save(@session&.flush) : @session&.stop }
      end
    end

    def save_last(profile)
      save(profile)
      File.delete(unsaved_path)
    end

    def save(profile)
      return unless profile

      path = File.join(@directory, "#{Process.pid}-#{Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)}")
      File.binwrite("#{path}.partial", profile.to_pprof)
      File.rename("#{path}.partial", "#{path}.part")
    end

    def unsaved_path = File.join(@directory, "#{Process.pid}.unsaved")

    def guarded
      yield
    rescue Errno::ENOENT
      nil # `profiler` has ended and taken its directory along, or the last part is saved already.
    rescue StandardError => e
      Log.once(:recorder, "process #{Process.pid} could not record its profile: #{e.message}")
    end
  end
  private_constant :Recorder
end
