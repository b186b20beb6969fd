# frozen_string_literal: true

require_relative "../../report/table"
require_relative "../attaching/target"
require_relative "../command"

module Profiler
  class CLI
    # `profiler ps`
    class Ps < Command
      CPU_SECONDS = 0.5

      def purpose = "List the running processes that can be attached to"

      private

      def usage = "ps"
      def declare(_parser) = nil

      def perform(operands)
        raise UsageError, "ps takes no arguments" if operands.any?

        targets = Target.all { |fault| @console.say("passing over a directory: #{fault}") }
        targets.select! { |target| ProcessTable.alive?(target.pid) }
        rows = rows_of(targets)
        rows.empty? ? @console.say("no process is attachable: #{Target.advice}") : print_table(rows)
        SUCCESS
      end

      def rows_of(targets)
        measured, errors = Target.ask_all(targets) { |target| measure(target) }
        stale = errors.select { |_, error| error.is_a?(Connection::Stale) }.keys
        errors.except(*stale).each_value { |error| @console.say(error.message) }
        (targets - stale).map { |target| row(target.pid, measured.fetch(target, %w[? ?])) }
      end

      # Returns the share of a core that the process uses, and its Ruby version.
      def measure(target)
        before = target.greeting
        from_ns = now_ns
        sleep(CPU_SECONDS)
        [Report::Units.percent(target.greeting.cpu_ns - before.cpu_ns, now_ns - from_ns), before.ruby]
      end

      def row(pid, measured) = [pid.to_s, ProcessTable.parent(pid).to_s, *measured, ProcessTable.command(pid)]

      def print_table(rows)
        table = Report::Table.new(numbers: %w[PID Parent CPU], texts: %w[Ruby Command])
        rows.each { |row| table.add(row) }
        @console.print("#{table.lines(@console.style, shorten: false).join("\n")}\n")
      end

      def now_ns = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    end
  end
end
