# frozen_string_literal: true

module Profiler
  class Worker
    # Carries the running workers through exit, exec, fork and Process.daemon.
    module ProcessEvents
      # A child that is forked only to exec has nothing to report, and should not wait for a backend.
      MIN_SECONDS_BEFORE_EXEC = 1

      @runs = {}
      @worth_sending_from = Deadline.new(0)
      @hooked = @exit_hooked = false

      class << self
        # The block resumes the run's worker in a child process.
        def watch(run, &resume)
          @runs[run] = resume
          hook_exit
          return if @hooked

          @hooked = true
          CoreHooks.after_fork { resume_in_child }
          CoreHooks.before_daemon { send_windows }
          CoreHooks.before_exec { send_windows if @worth_sending_from.passed? }
        end

        def forget(run)
          @runs.delete(run)
        end

        # Workers go on until Ruby ends their threads, since Sinatra and Minitest run the whole program in an at_exit
        # block that may come after this one. A worker that such a block starts needs the hook anew.
        def hook_exit
          return if @exit_hooked

          @exit_hooked = true
          at_exit do
            @exit_hooked = false
            send_windows
            runs.each(&:await_stop)
          end
        end

        private

        # A copy, since other threads add and remove runs.
        def runs = @runs.keys

        # Sampling goes on, as exec and Process.daemon can fail.
        def send_windows
          sending = runs.select(&:running?).each(&:request_cut)
          Deadline.new(Run::STOP_SECONDS).met? { sending.all?(&:sent?) }
        end

        def resume_in_child
          inherited = @runs
          @runs = {}
          @worth_sending_from = Deadline.new(MIN_SECONDS_BEFORE_EXEC)
          # If an exporter forks, a worker in its child would export at exit, and so fork again without end.
          inherited.keys.any?(&:current_thread?) ? inherited.each_key(&:disown) : inherited.each_value(&:call)
        end
      end

      # Ruby runs at_exit blocks last to first. The earlier this one is in place, the more of the others it outlasts.
      hook_exit
    end
  end
end
