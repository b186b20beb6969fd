# frozen_string_literal: true

require_relative "../../../profiler"
require_relative "../../flight/recorder"
require_relative "../../runtime/settings"

module Profiler
  # Runs inside each profiled process, and leaves its samples in the directory of CLI::Spool.
  class Recorder
    PREFIX = "PROFILER_RUN_"
    SETTLE_POLLS = 500
    # A process that is killed loses at most this many seconds of samples.
    FLUSH_SECONDS = 5.0

    def self.install(directory)
      settings = ENV.select { |name, _| name.start_with?(PREFIX) }.transform_keys { _1.sub(PREFIX, "PROFILER_") }
      options = Options.new(**Settings.session_options(settings))
      recorder = new(directory, options, settings)
      CoreHooks.after_fork { recorder.restart }
      CoreHooks.before_exec { recorder.checkpoint }
      CoreHooks.before_daemon { recorder.checkpoint }
      # exit! skips at_exit, and is how many forking libraries end their children.
      CoreHooks.before_immediate_exit { recorder.finish }
      recorder.start
      AtExit.task(-> { true }) { recorder.finish }
      AtExit.hook
    end

    def initialize(directory, options, settings)
      @directory = directory
      @options = options
      @flush_seconds = settings["PROFILER_FLUSH_SECONDS"]&.to_f
      @session = nil
      # Forked children share this lock. The kernel releases it when the last of them ends, even by a crash.
      @lock = Real::File.open(Real::File.join(directory, "lock"))
      @lock.flock(File::LOCK_SH)
    end

    def start
      @session = @flight = nil
      @streaming = false
      return unless Real::File.directory?(@directory)

      Real::File.binwrite(unsaved_path, "")
      @session = Session.new(@options).start
      keep_saving
    end

    def restart = guarded { start }

    # Saves before exec or Process.daemon. Sampling continues, because those calls can fail.
    def checkpoint = guarded { Native.hurrying { save_last(@session&.flush) } }

    def finish = guarded { Native.hurrying { @session&.stop { |profile| save_last(profile) } } }

    private

    def keep_saving
      thread = HelperThread.spawn("profiler run") { |own| stream(own, @flush_seconds || FLUSH_SECONDS) }
      (@flight = Flight::Recorder.new(@directory, "run")).start(thread, @options)
      # Let the new thread run now. Otherwise it would interrupt a busy thread later, and make that exit YJIT's code.
      Real::Thread.pass until thread.stop?
    end

    def stream(thread, seconds)
      while @session&.running?
        thread.nap(seconds)
        @streaming = true
        guarded { Real::File.directory?(@directory) ? save(@session&.flush) : @session&.stop }
        @flight&.note_saved
        @streaming = false
      end
    end

    # Waits for the streaming thread, or the part that it is writing would be lost. It polls, because a trap handler
    # cannot take a lock.
    def save_last(profile)
      SETTLE_POLLS.times { @streaming ? Real.sleep(0.01) : break }
      save(profile)
      Real::File.delete(unsaved_path)
    end

    def save(profile)
      return unless profile

      # The file is named by the profile's start, so that saving it again after an interrupt does not count it twice.
      path = Real::File.join(@directory, "#{Real.pid}-#{profile.started_at.strftime("%s%N")}")
      Real::File.binwrite("#{path}.partial", profile.to_pprof)
      Real::File.rename("#{path}.partial", "#{path}.part")
    end

    def unsaved_path = Real::File.join(@directory, "#{Real.pid}.unsaved")

    def guarded
      yield
    rescue Errno::ENOENT
      nil # `profiler` has ended and removed its directory, or the last part is already saved.
    rescue StandardError => e
      Log.once(:recorder, "process #{Real.pid} could not record its profile: #{e.message}")
    end
  end
  private_constant :Recorder
end
