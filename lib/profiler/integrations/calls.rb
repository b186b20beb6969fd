# frozen_string_literal: true

require_relative "../../profiler"
require_relative "call_names"

module Profiler
  # Counts a query or a call to another service under the current stack, and labels its time with its name.
  module Calls
    class << self
      # The caches of names belong to the main Ractor.
      def counted? = Ractor.current == Ractor.main && Profiler.running?

      # Without a name, it only runs the block.
      def around(name)
        return yield unless name

        outer = Context.enter_query(name)
        begin
          yield
        ensure
          leave(outer)
        end
      end

      # A tracer may have entered or left a span since the call began, and that stays as it is.
      def leave(outer)
        trace = Context.current_trace
        Context.leave_query(outer)
        Context.restore(trace) unless Context.current_trace.equal?(trace)
      end
    end
  end
  private_constant :Calls
end
