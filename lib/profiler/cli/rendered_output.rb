# frozen_string_literal: true

module Profiler
  class CLI
    # An Output for what a command has rendered with options of its own.
    class RenderedOutput < Output
      def write_bytes(bytes) = reporting_failure { @destination.write(@gzip ? Native.gzip(bytes) : bytes) }
    end
  end
end
