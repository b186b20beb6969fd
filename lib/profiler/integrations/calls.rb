# frozen_string_literal: true

require_relative "../../profiler"
require_relative "call_names"

module Profiler
  # Counts a query or a call to another service under the current stack, and labels its time with its name.
  module Calls
    class << self
      # Returns the name that the block computes, or nil if calls are not counted or the block raises. Only the class of
      # the error is logged, because its message may quote a value.
      def name_of(what)
        return unless counted?

        Thread.handle_interrupt(Log::DEFER_ERRORS) do
          yield
        rescue StandardError => e
          Log.failure("cannot name #{what}: #{e.class}")
        end
      end

      # If `name` is nil, this only runs the block.
      def around(name)
        return yield unless name

        outer = Context.enter_query(name)
        begin
          yield
        ensure
          leave(outer)
        end
      end

      # Restores the labels from before the call, but keeps the current trace: a tracer may have changed spans since.
      def leave(outer)
        trace = Context.current_trace
        Context.leave_query(outer)
        Context.restore(trace) unless Context.current_trace.equal?(trace)
      end

      private

      # Only the main Ractor counts calls, because the caches of names belong to it.
      def counted? = Ractor.current == Ractor.main && Profiler.running?
    end
  end
  private_constant :Calls
end
