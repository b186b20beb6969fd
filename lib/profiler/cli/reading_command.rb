# frozen_string_literal: true

require_relative "../report/filter"
require_relative "../report/label_values"
require_relative "../report/series"
require_relative "command"
require_relative "destinations"
require_relative "reading/application_choice"
require_relative "reading/files"

module Profiler
  class CLI
    # A command that reads profiles, and can filter them.
    class ReadingCommand < Command
      def initialize(console)
        super
        @filter = Report::Filter.new
        @metrics = []
        @limit = 20
        @source_directory = nil
        @times = {}
        @idle = false
        @application = ApplicationChoice.new
      end

      private

      def declare_view(parser, rows)
        declare_limit(parser, rows)
        parser.on("--metric NAME", "Show and rank by this sample type: cpu, wall,",
                  "alloc_objects, ... Repeatable") do |name|
          @metrics |= [text(name).scrub.to_sym]
        end
      end

      def declare_source_directory(parser)
        parser.on("--source-directory DIR", "Where the sources of another machine's profile are") do |path|
          raise OptionParser::InvalidArgument, "#{path} (not a directory)" unless File.directory?(path)

          @source_directory = text(path)
        end
      end

      def declare_filters(parser)
        @application.declare(parser)
        parser.separator("\nFilters (repeat one to allow several values):")
        declare_time(parser, :since, "Only windows from this time on: 10m (ago), 14:05,", "or ISO 8601")
        declare_time(parser, :until, "Only windows up to this time")
        parser.on("--thread NAME_OR_ID", "Only this thread") { |thread| @filter.thread(text(thread)) }
        parser.on("--label KEY=VALUE", "Only samples with this label") { |pair| label(text(pair).scrub) }
        parser.on("--state STATE", "running, blocked, gvl, cpu-wait, gc or fiber") do |state|
          @filter.state(text(state).scrub)
        end
        parser.on("--method TEXT", "Only stacks through a method with TEXT in its name") do |name|
          @filter.through(text(name))
        end
        declare_hiding(parser)
      end

      def declare_hiding(parser)
        parser.on("--hide-gems", "Charge the time of gems to their callers") { @filter.hide(:gem) }
        parser.on("--hide-stdlib", "Likewise for the standard library") { @filter.hide(:stdlib) }
        parser.on("--hide-native", "Likewise for native frames") { @filter.hide(:native) }
      end

      def declare_time(parser, name, *description)
        parser.on("--#{name} TIME", *description) do |time|
          TimeRange.time(time) or raise OptionParser::InvalidArgument, "#{time} (use 10m, 14:05 or 2026-01-31T14:05)"
          @times[name] = time
        end
      end

      def declare_idle(parser)
        parser.on("--idle", "Also show threads and fibers that wait for work") { @idle = true }
      end

      # A user who filters by thread or method wants to see it, even if it is idle.
      def idle? = @idle || @filter.names_code?

      def label(pair)
        key, equals, value = pair.partition("=")
        raise OptionParser::InvalidArgument, "#{pair} (use KEY=VALUE)" if key.empty? || equals.empty?

        @filter.label(key.strip, value.strip)
      end

      def files(operands, range = nil)
        raise UsageError, "name a profile file or a directory" if operands.empty?

        ranges = [range, (TimeRange.new(@times[:since], @times[:until]) if @times.any?)].compact
        Files.new(operands, ranges, @console)
      end

      # Merges the files into one profile, which is not yet filtered, and yields each window. See
      # Report::Series for `labels`.
      def read(files, labels: [])
        series = Report::Series.new(@filter, labels:)
        each_window(files) do |window, pids, _path|
          series.add(window, pids)
          yield window, pids if block_given?
        end
        @application.apply([@console.progress("Collecting samples") { series.profile }]).fetch(0)
      end

      def each_window(files)
        values = Report::LabelValues.new(@filter.labels)
        files.each do |window, path|
          values.add(window)
          yield window, Documents.pids(Documents.of(window)), path
        end
        values.complaints.each { |complaint| @console.say(complaint) }
      end

      def json(data)
        require "json"
        # JSON does not escape these control characters, and a terminal may act on them.
        "#{JSON.pretty_generate(data).gsub(/[\u007F-\u009F]/) { |character| format("\\u%04x", character.ord) }}\n"
      end

      def page(profile, names, **options)
        Formats::Html.new(profile, source_directory: @source_directory, metric: @metrics.first, names:,
                                   filter: @filter, idle: idle?, **options).render
      end

      def save(path, &)
        @console.progress("Writing #{path}", &)
        @console.say("wrote #{path}") unless path == Destinations::STANDARD_OUTPUT
      end
    end
  end
end
