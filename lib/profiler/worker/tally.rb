# frozen_string_literal: true

module Profiler
  class Worker
    # Counts what became of the windows, and logs the first loss of each kind.
    class Tally
      ZEROS = { windows: 0, exported_windows: 0, failed_exports: 0, dropped_windows: 0 }.freeze
      # The cap is needed because an exporter could make a new exception class each time.
      MAX_LOGGED_KINDS = 32

      def initialize
        @counts = ZEROS.dup
        @logged = {}
      end

      def count(name)
        @counts[name] += 1
      end

      # `sure` is false for an exporter that was killed, because it may have delivered its profile just before.
      def lose(name, reason, error = nil, sure: true)
        count(name)
        kind = "#{reason} #{error.class}"
        return if @logged.key?(kind) || @logged.size >= MAX_LOGGED_KINDS

        @logged[kind] = true
        Log.warn("a profile #{sure ? "was" : "may have been"} lost, as #{reason}#{detail(error)}. " \
                 "More such losses are only counted, in #{name}.")
      end

      def to_h = @counts.dup

      # Returns the counts so far.
      def reset
        counts = @counts
        @counts = ZEROS.dup
        counts
      end

      private

      def detail(error)
        ": #{error.message.b[0, 300].to_s.force_encoding(Encoding::UTF_8).inspect} (#{error.class})" if error
      rescue StandardError
        " (#{error.class})"
      end
    end
  end
end
