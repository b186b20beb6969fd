# frozen_string_literal: true

require_relative "../report/style"

module Profiler
  class CLI
    # Results go to standard output, and everything else to standard error.
    class Console
      CLEAR_LINE = "\r\e[K"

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

      # Nobody reading standard error is no reason to lose a profile or an exit status.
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
        aside("#{CLEAR_LINE}#{Report::Style.escape(message)[0, 70]}...") if live
        yield
      ensure
        aside(CLEAR_LINE) if live
      end
    end
  end
end
