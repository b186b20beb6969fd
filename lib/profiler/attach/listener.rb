# frozen_string_literal: true

require_relative "../base/deadline"
require_relative "../runtime/at_exit"
require_relative "../runtime/helper_thread"
require_relative "protocol"
require_relative "responder"
require_relative "socket_directory"

module Profiler
  module Attach
    # Keeps one socket open for each process, from its start or fork to its end.
    module Listener
      # The longest that an exit or exec waits for clients to be sent their last windows.
      FAREWELL_SECONDS = 1

      @parent = nil
      @responder = nil

      class << self
        # Returns the value of PROFILER_ATTACHABLE. An unrecognised value counts as false, so it opens no socket.
        def wanted?(default:)
          name = "PROFILER_ATTACHABLE"
          Settings.text(ENV, name) ? Settings.read(ENV, name, :boolean) || false : default
        end

        def install
          return if @parent

          @parent = SocketDirectory.parent
          CoreHooks.install
          CoreHooks.after_fork { listen }
          CoreHooks.before_exec { stop_clients }
          CoreHooks.before_daemon { stop_clients }
          AtExit.task(-> { @responder&.profiling? }) { stop_clients }
          listen
        end

        private

        def listen
          @responder = nil
          directory = SocketDirectory.new(@parent.to_s)
          Native::Listener.open(directory.prepare, Protocol::ABOUT)
          responder = @responder = Responder.new
          thread = HelperThread.spawn("profiler attach") { serve(responder, directory) }
          Native::Flight.prepare(thread, thread.name, true)
          # Let the thread run now, or it would later interrupt a busy thread and force that one out of YJIT's code.
          Real::Thread.pass until thread.stop?
        rescue Error, SystemCallError, ThreadError => e
          close(directory) if directory && responder
          Log.once(:attachable, "not attachable: #{e.message}")
        end

        # At exit, Ruby ends this thread after the last at_exit block.
        def serve(responder, directory)
          loop { responder.answer_next }
        rescue Exception => e # rubocop:disable Lint/RescueException -- with abort_on_exception it would reach the app
          cause = "#{e.message} (#{e.class})"
        ensure
          Thread.handle_interrupt(Session::UNINTERRUPTED) do
            close(directory)
            if Thread.main.alive?
              responder.stop_sessions
              Log.warn("no longer attachable: #{cause || "the program killed the thread that answers"}")
            end
          end
        end

        def close(directory)
          Native::Listener.close
          directory.remove(Real.pid)
        end

        def stop_clients
          return unless @responder&.profiling?

          Native::Listener.stop_clients
          Deadline.new(FAREWELL_SECONDS).met? { Native::Listener.client_count.zero? }
        end
      end
    end
  end
end
