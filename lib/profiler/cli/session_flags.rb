# frozen_string_literal: true

require_relative "../runtime/settings"
require_relative "status"

module Profiler
  class CLI
    # The flags that stand for session options.
    class SessionFlags
      VALUES = {
        interval_ms: ["MS", "Time between samples (default 9)"],
        time_mode: ["MODE", "both (default), cpu or wall"],
        threads: ["WHICH", "all (default), or current for the main thread alone"],
        max_depth: ["N", "Frames kept of a stack (default 1024)"],
        signals: ["WHEN", "auto (default), true, or false to avoid SIGPROF"],
        clock: ["NAME", "auto (default) or getrusage"],
        overhead_target_percentage: ["N", "Sample less often to keep overhead under this"]
      }.freeze
      SWITCHES = {
        gc: "Show garbage collection (default on)", allocations: "Sample allocations",
        heap: "Sample the memory that stays alive", native: "Add C frames", timeline: "Keep the time of each sample",
        exact: "Read the stack at the tick itself (default on)"
      }.freeze

      def initialize
        @options = {}
      end

      def declare(parser)
        parser.separator("\nSampling:")
        VALUES.each do |option, (placeholder, description)|
          parser.on("--#{flag(option)} #{placeholder}", description) { |text| @options[option] = value(option, text) }
        end
        parser.on("--no-signals", "The same as --signals false") { @options[:signals] = false }
        SWITCHES.each { |option, description| parser.on("--[no-]#{option}", description) { @options[option] = _1 } }
      end

      def on?(option) = @options[option] == true

      # Flags win over PROFILER_* variables, which win over the defaults.
      def options(defaults)
        defaults.merge(Settings.session_options(ENV), @options).tap { |options| Options.new(**options) }
      rescue ArgumentError => e
        raise UsageError, e.message
      end

      private

      def flag(option) = option.to_s.tr("_", "-")

      def value(option, text)
        Settings::Values.public_send(Settings::SESSION_OPTIONS.fetch(option), text)
      rescue ArgumentError => e
        raise OptionParser::InvalidArgument, "#{text} (#{e.message})"
      end
    end
  end
end
