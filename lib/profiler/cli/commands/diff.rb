# frozen_string_literal: true

require_relative "../../report/comparison_report"
require_relative "../../report/gate"
require_relative "../../report/retained/comparison"
require_relative "../../report/scope"
require_relative "../reading/sides"
require_relative "../reading_command"

module Profiler
  class CLI
    # `profiler diff`
    class Diff < ReadingCommand
      def initialize(console)
        super
        @limit = 10
        @fail_above = nil
        @json = false
        @per_request = false
        @path = nil
        @sides = Sides.new
      end

      def purpose = "Show what grew and what shrank between two profiles"

      private

      def usage
        "diff [options] BEFORE AFTER\n       profiler diff [options] [DIRECTORY] --before WHAT... --after WHAT..."
      end

      def parse(parser, arguments) = @sides.parse(parser, arguments)

      def declare(parser)
        @sides.declare(parser)
        parser.on("--per-request", "Compare the mean request, whatever the traffic") { @per_request = true }
        declare_view(parser, "Rows in each table")
        parser.on("--fail-above PERCENT", "Exit with 1 if a total grew by more than this") do |percent|
          @fail_above = percentage(percent)
        end
        parser.on("--json", "Print JSON") { @json = true }
        parser.on("-o", "--output FILE", "Also write the diff as .html or .txt") do |path|
          @path = (text(path) unless path == Destinations::STANDARD_OUTPUT)
        end
        declare_idle(parser)
        declare_source_directory(parser)
        declare_filters(parser)
      end

      def percentage(argument)
        percent = Float(argument.strip.delete_suffix("%"), exception: false)
        raise OptionParser::InvalidArgument, "#{argument} (use a percentage such as 10)" unless percent

        number_at_least(0, percent)
      end

      def perform(operands)
        output = @path&.then { |path| open_output(path) }
        inputs = @sides.resolve(operands).map { |paths, range| files(paths, range) }
        labels = output&.format == :html ? nil : [] # : Array[String]?
        profiles = read_sides(inputs, labels)
        before = runs(profiles.fetch(0))
        after = runs(profiles.fetch(1))
        comparisons = compare(before, after)
        report = report_of(before, after, comparisons)
        write(output, report, profiles, inputs) if output
        @console.print(@json ? json(report.to_h) : report.render(@console.style))
        verdict(comparisons, before:, after:)
      end

      # Applies `--app` to both sides at once, because the code that it names may be on one side only.
      def read_sides(inputs, labels)
        sides = inputs.map { |files| read_side(files, labels) }
        all = @application.apply(sides.flatten)
        sides.map { |side| all.shift(side.size) }
      end

      # Returns a profile for each run. A worker's windows together make one run, and any other file
      # is a run of its own.
      def read_side(files, labels)
        runs = {} # : Hash[Symbol | Integer, Report::Series]
        each_window(files) do |window, pids, path|
          next if @sides.in_both?(window)

          (runs[Files.window?(path) ? :windows : runs.size] ||= Report::Series.new(@filter, labels:)).add(window, pids)
        end
        raise Error, "every window is in both time ranges" if runs.empty?

        @console.progress("Collecting samples") { runs.values.map(&:profile) }
      end

      def runs(profiles)
        scopes = profiles.map { |profile| Report::Scope.of(profile, @filter) }
        Report::Runs.new(scopes, per_request: @per_request, fibers_apart: @metrics.empty?, idle: idle?)
      end

      def compare(before, after)
        raise Error, "neither profile has samples to compare" if before.empty? && after.empty?

        @console.progress("Comparing") do
          Report::Comparison.all(before, after, @metrics, exact_totals: !@filter.sampled? && !@per_request)
        end
      end

      def report_of(before, after, comparisons)
        Report::Retained::Comparison.of(before.profiles, after.profiles, limit: @limit, metrics: @metrics) ||
          Report::ComparisonReport.new(comparisons, limit: @limit)
      end

      def open_output(path)
        output = Output.new(path)
        return output if %i[html text].include?(output.format)

        raise UsageError, "a diff is written as .html or .txt, not as #{path}"
      end

      def write(output, report, sides, inputs)
        save(@path.to_s) { output.write_bytes(render(output.format, report, sides, inputs)) }
      end

      def render(format, report, sides, inputs)
        return report.render(Report::Style.new) if format == :text
        if @per_request || !sides.all?(&:one?)
          raise UsageError, "the viewer compares one run with another, and not per request"
        end

        page(sides.fetch(1).fetch(0), Files.names(inputs), baseline: sides.fetch(0).fetch(0))
      end

      def verdict(comparisons, sides)
        limit = @fail_above or return SUCCESS
        gate = Report::Gate.new(limit, comparisons, sides, @filter)
        (gate.remarks + gate.failures).each { |message| @console.say(message) }
        gate.failures.empty? ? SUCCESS : FAILURE
      end
    end
  end
end
