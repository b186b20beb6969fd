# frozen_string_literal: true

require_relative "../report/style"

module Profiler
  class CLI
    # Results go to standard output, and everything else to standard error.
    class Console
      # Only what we wrote is erased: the line may start with the last output of a profiled command.
      SAVE_CURSOR = "\e7"
      ERASE_TO_SAVED = "\e8\e[K"

      def initialize(out, err)
        @out = out
        @err = err
      end

      def style = Report::Style.for(@out)
      def aside_style = Report::Style.for(@err)

      def print(text)
        @out.binmode.write(text)
        @out.flush
      end

      # Writes to standard error. Errors are ignored, so that a closed pipe cannot lose a profile or an exit status.
      def aside(text)
        @err.binmode.write(text)
      rescue SystemCallError
        nil
      end

      def say(message) = aside("profiler: #{Report::Style.escape(message)}\n")

      def failure(message, status)
        say(message)
        status
      end

      # On a terminal, shows what is going on for as long as the block runs.
      def progress(message)
        live = @err.tty? && ENV.fetch("TERM", "") != "dumb"
        aside("#{SAVE_CURSOR}#{Report::Style.escape(message)[0, 70]}...") if live
        yield
      ensure
        aside(ERASE_TO_SAVED) if live
      end
    end
  end
end
