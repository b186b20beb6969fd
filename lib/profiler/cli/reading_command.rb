# frozen_string_literal: true

require_relative "../report/filter"
require_relative "command"

module Profiler
  class CLI
    # A command that reads profiles, and can narrow them down.
    class ReadingCommand < Command
      def initialize(console)
        super
        @filter = Report::Filter.new
        @metrics = []
        @limit = 20
        @source_directory = nil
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
        parser.separator("\nFilters (repeat one to allow several values):")
        parser.on("--thread NAME_OR_ID", "Only this thread") { |thread| @filter.thread(text(thread)) }
        parser.on("--label KEY=VALUE", "Only samples with this label") { |pair| label(text(pair).scrub) }
        parser.on("--state STATE", "running, blocked, gvl, cpu-wait or gc") { |state| @filter.state(text(state).scrub) }
        parser.on("--method TEXT", "Only stacks through a method with TEXT in its name") do |name|
          @filter.through(text(name))
        end
        parser.on("--hide-gems", "Charge the time of gems to their callers") { @filter.hide(:gem) }
        parser.on("--hide-stdlib", "Likewise for the standard library") { @filter.hide(:stdlib) }
        parser.on("--hide-native", "Likewise for native frames") { @filter.hide(:native) }
      end

      def label(pair)
        key, equals, value = pair.partition("=")
        raise OptionParser::InvalidArgument, "#{pair} (use KEY=VALUE)" if key.empty? || equals.empty?

        @filter.label(key.strip, value.strip)
      end

      # The files as one profile, filtered.
      def read(paths)
        raise UsageError, "name a profile file" if paths.empty?

        profiles = paths.each_with_index.map do |path, index|
          count = " (#{index + 1} of #{paths.size})" if paths.size > 1
          @console.progress("Reading #{File.basename(path)}#{count}") { Profile.load(path) }
        end
        @console.progress("Collecting samples") do
          @filter.apply(profiles.one? ? profiles.fetch(0) : Profile.merge(profiles))
        end
      end

      def json(data)
        require "json"
        # JSON lets these through, and a terminal may act on them.
        "#{JSON.pretty_generate(data).gsub(/[\u007F-\u009F]/) { |character| format("\\u%04x", character.ord) }}\n"
      end

      def page(profile, baseline: nil)
        Formats::Html.new(profile, baseline:, source_directory: @source_directory).render
      end

      def save(path, &)
        @console.progress("Writing #{path}", &)
        @console.say("wrote #{path}")
      end
    end
  end
end
