# frozen_string_literal: true

require "io/console"
require_relative "../../report/metric"
require_relative "../../report/table"
require_relative "../../report/tally"
require_relative "../../report/thread_table"

module Profiler
  class CLI
    # Shows the busiest threads and methods of the last few seconds, in place on a terminal.
    class Top
      SECONDS = 5.0
      THREAD_ROWS = 5
      # The number of lines on a screen that are not rows of methods.
      OTHER_LINES = THREAD_ROWS + 7
      # Switches to the terminal's alternate screen, hides the cursor, and turns off line wrapping.
      ENTER = "\e[?1049h\e[?25l\e[?7l"
      LEAVE = "\e[?7h\e[?25h\e[?1049l"
      CLEAR = "\e[H\e[J"

      # `limit` is the number of methods to show if the output is not a terminal.
      def initialize(console, limit)
        @console = console
        @limit = limit
        @terminal = $stdout.tty? && ENV.fetch("TERM", "") != "dumb"
        @shown = nil
      end

      def terminal? = @terminal

      def open
        @console.print(ENTER) if terminal?
      end

      def close
        @console.print(LEAVE) if terminal?
      end

      # `profile` is nil until samples have arrived, and `note` is nil until there is a message for the user.
      def show(profile, subject, note)
        return if @shown == [profile, note] || !(profile || terminal?)

        @shown = [profile, note]
        style = @console.style
        heading, *tables = profile ? lines(profile, subject, style) : ["Waiting for the samples of #{subject}"]
        text = [heading, style.paint(Report::Style.escape(note.to_s), :yellow), *tables].join("\n")
        @console.print(terminal? ? CLEAR + text : "#{text}\n\n")
      end

      private

      def lines(profile, subject, style)
        metric = Report::Metric.main(profile).fetch(0)
        total = Report::Units.percent(profile.totals.fetch(metric.name), profile.duration_ns)
        heading = "#{metric.title} #{total} in the last #{Report::Units.duration(profile.duration_ns)} of #{subject}"
        [style.heading(heading), *Report::ThreadTable.new(profile.threads, nil).lines(style, THREAD_ROWS), "",
         *method_table(profile, metric).lines(style)]
      end

      # As in top(1), 100% means one core, or one thread, for the whole time.
      def method_table(profile, metric)
        table = Report::Table.new(numbers: ["Self #{metric.title}", "Total"], texts: %w[Method Where])
        Report::Tally.by_method(Report::Selection.of(profile), [metric]).hottest(method_rows).each do |row|
          shares = [row.own, row.total].map { |values| share(values.fetch(0), profile.duration_ns) }
          table.add([*shares, row.frame.name, [place(row.frame), :dim]])
        end
        table
      end

      def share(value, whole) = [Report::Units.percent(value, whole), Report::Table.heat(value, whole)]
      def place(frame) = frame.file.empty? ? "" : "#{frame.file.split("/").last(3).join("/")}:#{frame.line}"

      def method_rows
        height = terminal? ? $stdout.winsize.first : 0
        height.zero? ? @limit : [height - OTHER_LINES, 1].max
      end
    end
  end
end
