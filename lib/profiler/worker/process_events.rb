# frozen_string_literal: true

module Profiler
  class Worker
    # Sends the last windows before exit, exit!, exec and Process.daemon, and restarts the workers in a forked child.
    module ProcessEvents
      # A child that is forked only to exec has nothing to report, and should not wait for a backend.
      MIN_SECONDS_BEFORE_EXEC = 1

      @runs = {}
      @worth_sending_from = Deadline.new(0)
      @hooked = false
      AtExit.task(-> { @runs.any? }) { send_last_windows }

      class << self
        # The block resumes the run's worker in a child process.
        def watch(run, &resume)
          @runs[run] = resume
          AtExit.hook
          return if @hooked

          @hooked = true
          CoreHooks.before_fork { runs.each(&:prepare_fork) }
          CoreHooks.after_fork { resume_in_child }
          CoreHooks.before_daemon { send_windows }
          CoreHooks.before_exec { send_windows if @worth_sending_from.passed? }
          CoreHooks.before_immediate_exit { send_last_windows(immediate: true) unless AtExit.postponed? }
        end

        def forget(run)
          @runs.delete(run)
        end

        private

        # Returns a copy, because other threads add and remove runs.
        def runs = @runs.keys

        # Sampling continues, because exec and Process.daemon can fail.
        def send_windows(immediate: false)
          sending = runs.select(&:running?).each { |run| run.request_last_window(immediate:) }
          return if sending.all?(&:sent?)

          deadline = Deadline.new(Run::STOP_SECONDS)
          Interrupts.finishing { Native.hurrying { deadline.met? { sending.all?(&:sent?) } } }
        end

        def send_last_windows(immediate: false)
          send_windows(immediate:)
          runs.each(&:await_stop)
        end

        def resume_in_child
          inherited = @runs
          @runs = {}
          @worth_sending_from = Deadline.new(MIN_SECONDS_BEFORE_EXEC)
          # If an exporter forks, a worker in its child would export at exit, and so fork again without end.
          inherited.keys.any?(&:current_thread?) ? inherited.each_key(&:disown) : inherited.each_value(&:call)
        end
      end
    end
  end
end
