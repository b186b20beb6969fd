# frozen_string_literal: true

require_relative "../../report/summary"
require_relative "../../report/summary_data"
require_relative "../destinations"
require_relative "../reading_command"

module Profiler
  class CLI
    # `profiler report`
    class Summarize < ReadingCommand
      def initialize(console)
        super
        @destinations = Destinations.new
        @by = nil
        @json = false
      end

      def purpose = "Show the hottest methods, or convert profiles to another format"

      private

      def usage = "report [options] FILE..."

      def declare(parser)
        declare_view(parser, "Rows in each table")
        parser.on("--by KEY", "A table for each thread, or each value of a label") { |key| @by = text(key) }
        parser.on("--json", "Print JSON") { @json = true }
        @destinations.declare(parser, "Write a file instead of printing")
        declare_source_directory(parser)
        declare_filters(parser)
      end

      def perform(paths)
        raise UsageError, "--json prints; it does not go with -o or --format" if @json && converting?

        outputs = @destinations.open
        check_formats(outputs.values.map(&:format))
        profile = read(paths)
        outputs.each { |path, output| save(path) { output.write_bytes(render(profile, output.format)) } }
        @console.print(@console.progress("Summing up") { printable(profile) }) if outputs.empty?
        SUCCESS
      end

      def converting? = @destinations.paths.any? || !@destinations.format.nil?

      def check_formats(formats)
        return unless @filter.active? && [*formats, @destinations.format].include?(:pprof)

        raise UsageError, "filters apply to every format but pprof, which is written whole"
      end

      def printable(profile)
        return json(Report::SummaryData.new(analysis(profile)).to_h) if @json

        render(profile, @destinations.format || :text, @console.style)
      end

      def render(profile, format, style = Report::Style.new)
        case format
        when :text then Report::Summary.new(analysis(profile), style).render
        when :html then page(profile)
        else Formats.render(format, _ = profile) # Only pprof needs a whole Profile: see check_formats.
        end
      end

      def analysis(profile) = Report::Analysis.new(profile, metrics: @metrics, limit: @limit, by: @by)
    end
  end
end
