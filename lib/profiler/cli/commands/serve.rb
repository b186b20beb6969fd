# frozen_string_literal: true

require_relative "../live/live_view"
require_relative "run"

module Profiler
  class CLI
    # `profiler serve`, which is like `run` but shows the samples while the command runs.
    class Serve < Run
      FLUSH_SECONDS = 1.0

      def initialize(console)
        super
        @live_view = LiveView.new(console)
      end

      def purpose = "Profile a Ruby command, and watch it live in a browser"

      private

      def usage = "serve [options] -- COMMAND..."

      def declare(parser)
        @live_view.declare(parser)
        super
      end

      def record(child, command, options, spool, outputs)
        @live_view.program = Program.new(command.map(&:b).join(" "), outputs.keys)
        super
      end

      def default_options(_outputs) = { timeline: true }
      def flush_seconds = FLUSH_SECONDS
      def collect(spool, &) = @live_view.serve(spool, &)
    end
  end
end
