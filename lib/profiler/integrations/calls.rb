# frozen_string_literal: true

require_relative "../../profiler"
require_relative "call_names"

module Profiler
  # Counts a query or a call to another service under the current stack, and labels its time with its name.
  module Calls
    class << self
      # Only the main Ractor counts calls, because the caches of names belong to it.
      def counted? = Ractor.current == Ractor.main && Profiler.running?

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
    end
  end
  private_constant :Calls
end
