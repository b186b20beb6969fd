# frozen_string_literal: true

require_relative "../live/window"
require_relative "history"
require_relative "top"

module Profiler
  class CLI
    # Lets the sessions run until the time is up, the user presses Ctrl-C, or their processes end, and shows the
    # progress. `with_progress`, `in_browser` and `in_terminal` each return the parts of the profile.
    class Watch
      STOP_SIGNALS = %w[INT TERM HUP].freeze
      TICK_SECONDS = 0.1

      # With nil for `seconds` there is no time limit.
      def initialize(console, attachments, seconds)
        @console = console
        @attachments = attachments
        @seconds = seconds
        @deadline = Deadline.new(seconds || Float::INFINITY)
        @began = now
        @interrupted = false
        @notes = []
      end

      # The block should also write the profile, so that a second Ctrl-C cannot lose it. Under nohup, HUP stays ignored.
      def catching_stop_signals
        previous = STOP_SIGNALS.to_h { |name| [name, Signal.trap(name) { @interrupted = true }] }
        Signal.trap("HUP", "IGNORE") if "IGNORE".eql?(previous["HUP"])
        yield
      ensure
        previous&.each { |name, handler| Signal.trap(name, handler) }
      end

      def announce
        @console.say("profiling #{subject} #{@seconds ? format("for %g s", @seconds) : "until Ctrl-C"}")
      end

      def with_progress
        history = History.new(@attachments)
        follow do
          history.take
          show_progress
        end
        history.tap(&:take).parts
      end

      # Discards the parts. At the end it runs the block, before the sessions stop, and returns the block's value.
      def ending_with
        until over?
          @attachments.take
          show_progress
          @attachments.poll
        end
        yield
      ensure
        @attachments.stop
        say_notes
      end

      def in_browser(view) = view.serve(@attachments) { follow { show_progress } }

      def in_terminal(top)
        history = History.new(@attachments)
        window = Window.new(history, Top::SECONDS)
        window.following { follow(top) { show_top(top, window) } }
        history.parts
      end

      private

      # The block should take about TICK_SECONDS.
      def follow(screen = nil)
        screen&.open
        until over?
          yield
          @attachments.poll
        end
      ensure
        screen&.close
        @attachments.stop
        say_notes
      end

      def over? = @interrupted || @deadline.passed? || @attachments.over?

      def show_progress
        say_notes
        @console.progress("Profiling #{status}") { tick }
      end

      # Anything written to the terminal now would vanish with the alternate screen, so the notes are kept for later.
      def show_top(top, window)
        top.terminal? ? @notes.concat(@attachments.take_notes) : say_notes
        top.show(window.profile, subject, @notes.last)
        tick
      end

      def say_notes = (@notes.shift(@notes.size) + @attachments.take_notes).each { |note| @console.say(note) }
      def tick = sleep([TICK_SECONDS, @deadline.remaining].min)
      def status = "#{subject}: #{(now - @began).floor}#{format(" of %g", @seconds) if @seconds} s"
      def subject = @attachments.pids.then { |pids| pids.one? ? "process #{pids.first}" : "#{pids.size} processes" }
      def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    end
  end
end
