# frozen_string_literal: true

require_relative "../../report/heap_growth"
require_relative "../../report/summary"
require_relative "../../report/summary_data"
require_relative "../../report/topics/leaks"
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
        @leaks = false
        @boot = false
        @growth = Report::HeapGrowth.new(@filter)
      end

      def purpose = "Show what is slow and where, or convert profiles to another format"

      private

      def usage = "report [options] FILE_OR_DIRECTORY..."

      def declare(parser)
        declare_view(parser, "Rows in each table")
        parser.on("--by KEY", "Split by thread, gem, file, class, or a label") { |key| @by = text(key) }
        parser.on("--leaks", "Show only the lines whose live heap keeps growing") { @leaks = true }
        declare_idle(parser)
        parser.on("--boot", "Also show a server's boot") { @boot = true }
        parser.on("--json", "Print JSON") { @json = true }
        @destinations.declare(parser, "Write a file instead of printing")
        declare_source_directory(parser)
        declare_filters(parser)
      end

      def perform(operands)
        outputs = @destinations.open
        formats = outputs.empty? ? [@destinations.format || :text] : outputs.values.map(&:format)
        check(formats)
        @files = files(operands)
        return leaks if @leaks

        profile = read_for(formats)
        outputs.each { |path, output| save(path) { output.write_bytes(render(profile, output.format)) } }
        @console.print(@console.progress("Summing up") { printable(profile) }) if outputs.empty?
        SUCCESS
      end

      def check(formats)
        converting = @destinations.paths.any? || @destinations.format
        raise UsageError, "--json prints; it does not go with -o or --format" if @json && converting
        raise UsageError, "--leaks prints; it does not go with -o, --format or --by" if @leaks && (converting || @by)
        return unless @filter.active? && formats.include?(:pprof)

        raise UsageError, "filters apply to every format but pprof, which is written whole"
      end

      # Text and folded stacks need only the label of --by. The other formats keep every label.
      def read_for(formats)
        labels = [@by].compact if (formats - %i[text folded]).empty?
        growing = formats.intersect?(%i[text html]) && @files.paths.size > 1
        read(@files, labels:) { |window, pids| @growth.add(window, pids) if growing }
      end

      def leaks
        each_window(@files) { |window, pids, _path| @growth.add(window, pids) }
        unless @growth.measurable?
          raise Error, "--leaks needs two or more windows of one process, recorded with heap: true (PROFILER_HEAP=true)"
        end

        found = { leaks: @growth.lines.first(@limit), verdict: @growth.verdict }
        @console.print(@json ? json(found) : @growth.render(@console.style, @limit))
        SUCCESS
      end

      def printable(profile)
        return json(Report::SummaryData.new(profile, **question).to_h) if @json

        render(profile, @destinations.format || :text, @console.style)
      end

      def render(profile, format, style = Report::Style.new)
        case format
        when :text then Report::Summary.new(profile, **question).render(style)
        when :html then page(profile, [@files.to_s], **question.slice(:boot, :topics))
        else Formats.render(format, @filter.apply(profile))
        end
      end

      def question = { filter: @filter, metrics: @metrics, limit: @limit, by: @by, idle: idle?, boot: @boot, topics: }

      # Returns the topics that need the separate windows, and not only their merged samples.
      def topics
        [(->(overview) { Report::Topics::Leaks.new(overview, @growth) } if @growth.measurable?)].compact
      end
    end
  end
end
