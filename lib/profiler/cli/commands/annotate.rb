# frozen_string_literal: true

require_relative "../../report/annotation"
require_relative "../../report/fiber_waits"
require_relative "../../report/scope"
require_relative "../reading_command"

module Profiler
  class CLI
    # `profiler annotate`
    class Annotate < ReadingCommand
      def initialize(console)
        super
        @limit = 10
        @context = 2
        @file = nil
      end

      def purpose = "Show source lines with their CPU time, wall time and allocations"

      private

      def usage = "annotate [options] FILE_OR_DIRECTORY..."

      def declare(parser)
        declare_view(parser, "Source files to show")
        parser.on("--file TEXT", "Only source files with TEXT in their path") { |file| @file = text(file) }
        parser.on("-C", "--context N", OptionParser::DecimalInteger,
                  "Lines around each measured one (default 2)") do |lines|
          @context = number_at_least(0, lines)
        end
        declare_idle(parser)
        declare_source_directory(parser)
        declare_filters(parser)
      end

      def perform(paths)
        scope = Report::Scope.of(read(files(paths)), @filter)
        busy = idle? ? scope.all : scope.all - scope.idle.selection
        busy = Report::FiberWaits.apart(busy) if @metrics.empty?
        analysis = Report::Analysis.new(scope, busy, metrics: @metrics, limit: @limit)
        sources = Report::Sources.new(source_directory: @source_directory)
        listing = @console.progress("Reading sources") do
          Report::Annotation.new(analysis, sources, @console.style, context: @context, file: @file).render
        end
        @console.print(listing)
        SUCCESS
      end
    end
  end
end
