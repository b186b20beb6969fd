# frozen_string_literal: true

require_relative "caption"
require_relative "metric"
require_relative "table"

module Profiler
  module Report
    # The tables that lead the text report, from an Overview's data. Each is its lines, or nil if it has no rows.
    class FirstScreen
      PARTS = { cpu_ns: "CPU", gc_ns: "GC", gvl_wait_ns: "GVL wait", cpu_wait_ns: "CPU wait",
                blocked_ns: "Blocked" }.freeze
      CPU = Metric.new(:cpu, "nanoseconds")
      WALL = Metric.new(:wall, "nanoseconds")
      ALLOCATIONS = Metric.new(:alloc_objects, "count")
      # A line with less than this is no answer.
      LEAST_SHARE = 0.005
      STATEMENT_WIDTH = 110

      # `brief` is the number of rows in the tables where the first few are the answer.
      def initialize(data, style, brief)
        @data = data
        @style = style
        @brief = brief
      end

      def application(duration_ns)
        all = @data[:application]
        [lines("CPU time", CPU, all[:cpu]), lines("waiting", WALL, all[:waiting]),
         fibers(all[:fiber_waiting], duration_ns), lines("allocations", ALLOCATIONS, all[:allocations])]
      end

      def lines(subject, metric, entries)
        rows = entries.first(@brief).select { |line| line[:share] >= LEAST_SHARE }.map do |line|
          [*measure(metric, line), *line_cells(line)]
        end
        table("Your code, by #{subject}", [metric.title, ""], ["Where", "Method", "Mostly in"], rows)
      end

      def work = [requests, slowest_requests, queries, tests, shared_by_tests]

      private

      def table(title, numbers, texts, rows) = Table.section(title, @style, rows, numbers:, texts:)
      def time(nanoseconds) = nanoseconds.to_i.zero? ? ["-", :dim] : Units.duration(nanoseconds.to_i)

      def measure(metric, entry)
        look = Table.heat(entry[:share], 1)
        [[metric.show(entry[:value]), look], [Units.percent(entry[:share], 1), look || :dim]]
      end

      # A template is named after its file.
      def line_cells(line)
        name = line[:file].end_with?(FrameName.method_of(line[:name])) ? "(template)" : line[:name]
        [[Caption.line(line), :bold], name, call(line)]
      end

      def call(line)
        line[:call] ? "#{line[:call]} (#{(100 * line[:call_value].fdiv([line[:value], 1].max)).round}%)" : ""
      end

      # Shares say little here: parked connections can outnumber everything else by thousands.
      def fibers(entries, duration_ns)
        rows = entries.first(@brief).map do |line|
          [time(line[:value]), Units.count(line[:value].fdiv([duration_ns, 1].max)), *line_cells(line)]
        end
        table("Your code, by waiting in fibers", ["Wall", "At once"], ["Where", "Method", "Mostly in"], rows)
      end

      def parts_in(splits) = PARTS.select { |part, _| splits.any? { |split| split[part]&.positive? } }

      def requests
        entries = @data[:requests]
        parts = parts_in(entries.map { |entry| entry[:mean] })
        queries = entries.any? { |entry| entry[:queries] }
        rows = entries.map do |entry|
          [Units.count(entry[:count]), *request_times(entry, parts.keys), *(Units.count(entry[:queries]) if queries),
           entry[:endpoint]]
        end
        table("Requests and jobs (the mean, and what it is made of)",
              ["Count", "p50", "p99", "Mean", *parts.values, ("Queries" if queries)].compact, ["Endpoint"], rows)
      end

      def request_times(entry, parts)
        [*entry.values_at(:p50_ns, :p99_ns, :mean_ns), *entry[:mean].values_at(*parts)].map { time(_1) }
      end

      def slowest_requests
        entries = @data[:slowest_requests]
        parts = parts_in(entries.map { |entry| entry[:split] })
        unseen = entries.any? { |entry| entry[:unseen_ns].positive? }
        rows = entries.map do |entry|
          times = [entry[:duration_ns], *entry[:split].values_at(*parts.keys), *(entry[:unseen_ns] if unseen)]
          [*times.map { time(_1) }, entry[:endpoint].to_s, cause(entry)]
        end
        titles = ["Took", *parts.values, ("Unseen" if unseen)].compact
        table("Slowest requests", titles, ["Endpoint", "Mostly at"], rows)
      end

      def cause(entry)
        line = entry[:lines].first or return ""
        call = " in #{line[:call]}" if line[:call_value].to_i >= 0.9 * line[:value]
        "#{Caption.line(line)} (#{Units.duration(line[:value])}#{call})"
      end

      def queries
        rows = @data[:queries].first(@brief).map do |query|
          [Units.count(query[:count]), query[:per_request] ? Units.count(query[:per_request]) : "",
           time(query[:time_ns]), [query[:n_plus_one] ? "N+1" : "", :red], [Caption.line(query), :bold],
           shorten(query[:statement])]
        end
        table("Queries", ["Count", "Per request", "Time", ""], %w[Where Statement], rows)
      end

      # A statement's end says more than its list of columns.
      def shorten(statement)
        return statement if statement.size <= STATEMENT_WIDTH

        "#{statement[0, STATEMENT_WIDTH / 3]}...#{statement[(-2 * STATEMENT_WIDTH / 3)..]}"
      end

      def tests
        rows = @data[:tests].first(2 * @brief).map do |test|
          [time(test[:wall_ns]), time(test[:cpu_ns]), test[:name], [test[:file].to_s, :dim], cause(test)]
        end
        table("Slowest tests", %w[Wall CPU], ["Test", "File", "Mostly at"], rows)
      end

      def shared_by_tests
        rows = @data[:shared_by_tests].first(2 * @brief).map do |entry|
          [*measure(WALL, entry), Units.count(entry[:tests]), entry[:name], [Caption.line(entry), :dim]]
        end
        table("Shared by tests (with what it calls)", ["Time", "", "Tests"], %w[Method Where], rows)
      end
    end
  end
end
