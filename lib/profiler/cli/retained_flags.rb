# frozen_string_literal: true

require_relative "../runtime/retained_heap"
require_relative "../runtime/settings"
require_relative "status"

module Profiler
  class CLI
    # Parses --retained, and the flags that set the limits of Profiler.retained_heap.
    class RetainedFlags
      LIMITS = {
        max_pause: ["SECONDS", "Stop the walk after this long (default #{RetainedHeap::MAX_PAUSE_SECONDS})"],
        max_bytes: ["SIZE", "Or when it uses this much memory (default #{RetainedHeap::MAX_BYTES >> 20}MiB)"]
      }.freeze

      def initialize
        @wanted = false
        @limits = {}
      end

      def declare(parser, description)
        parser.separator("\nWhat holds the memory:")
        parser.on("--retained", description) { @wanted = true }
        LIMITS.each do |name, (placeholder, help)|
          parser.on("--#{name.to_s.tr("_", "-")} #{placeholder}", help) { |text| @limits[name] = value(name, text) }
        end
      end

      # Returns nil without --retained.
      def limits
        raise UsageError, "--max-pause and --max-bytes go with --retained" if @limits.any? && !@wanted

        @limits if @wanted
      end

      private

      def value(name, text)
        Settings::Values.public_send(RetainedHeap::LIMITS.fetch(name), text).tap { RetainedHeap.check(**{ name => _1 }) }
      rescue ArgumentError => e
        raise OptionParser::InvalidArgument, "#{text} (#{e.message})"
      end
    end
  end
end
