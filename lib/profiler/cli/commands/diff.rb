# frozen_string_literal: true

require_relative "../../report/comparison_report"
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
        @path = nil
      end

      def purpose = "Show what grew and what shrank between two profiles"

      private

      def usage = "diff [options] BEFORE AFTER"

      def declare(parser)
        declare_view(parser, "Rows in each table")
        parser.on("--fail-above PERCENT", "Exit with 1 if a total grew by more than this") do |percent|
          @fail_above = percentage(percent)
        end
        parser.on("--json", "Print JSON") { @json = true }
        parser.on("-o", "--output FILE", "Also write the diff as .html or .txt") { |path| @path = text(path) }
        declare_source_directory(parser)
        declare_filters(parser)
      end

      def percentage(argument)
        percent = Float(argument.strip.delete_suffix("%"), exception: false)
        raise OptionParser::InvalidArgument, "#{argument} (use a percentage such as 10)" unless percent

        number_at_least(0, percent)
      end

      def perform(paths)
        raise UsageError, "name two profile files, before and after" unless paths.size == 2

        output = @path&.then { |path| open_output(path) }
        before = read(paths.take(1))
        after = read(paths.drop(1))
        comparisons = compare(before, after)
        report = Report::ComparisonReport.new(comparisons, limit: @limit)
        save(@path.to_s) { output.write_bytes(render(output.format, report, before, after)) } if output
        @console.print(@json ? json(report.to_h) : report.render(@console.style))
        verdict(comparisons)
      end

      def compare(before, after)
        raise Error, "neither profile has samples to compare" if before.samples.empty? && after.samples.empty?

        @console.progress("Comparing") do
          Report::Comparison.all(before, after, @metrics, exact_totals: !@filter.sampled?)
        end
      end

      def open_output(path)
        output = Output.new(path)
        return output if %i[html text].include?(output.format)

        raise UsageError, "a diff is written as .html or .txt, not as #{path}"
      end

      def render(format, report, before, after)
        format == :text ? report.render(Report::Style.new) : page(after, baseline: before)
      end

      def verdict(comparisons)
        limit = @fail_above or return SUCCESS
        failed = comparisons.select { |comparison| comparison.total.grew_above?(limit) }
        failed.each do |comparison|
          percent = comparison.total.percent
          growth = percent ? format("by %.1f%%", percent) : "from nothing"
          @console.say("#{comparison.metric.title} grew #{growth}, above the limit of #{format("%g", limit)}%")
        end
        failed.empty? ? SUCCESS : FAILURE
      end
    end
  end
end
