# frozen_string_literal: true

require_relative "../../profile/documents/facts"

module Profiler
  class CLI
    # `--app`: the gems and directories whose code counts as the application's.
    class ApplicationChoice
      MOST_LISTED = 20

      def initialize
        @names = []
      end

      def declare(parser)
        parser.on("--app PATH_OR_GEM", "Count this code as the application's. Repeatable") do |name|
          raise OptionParser::InvalidArgument, "(give a gem's name or a path)" if name.empty?

          @names << String.new(name, encoding: Encoding::UTF_8).scrub
        end
      end

      # Returns the profiles with the choice recorded in their comments, where every report and format reads it.
      def apply(profiles)
        return profiles if @names.empty?

        sources = profiles.flat_map { |profile| Documents.contents(profile).frames.map(&:source).uniq }
        comments = @names.map { |name| Documents::Facts.comment("app", resolve(name, sources)) }
        profiles.map { |profile| Documents::Facts.add_to(profile, comments) }
      end

      private

      def resolve(name, sources)
        found = [name, *paths(name)].compact.find { |each| sources.any? { |source| source.within?(each) } }
        found or raise Error, "no sampled code is in a gem or under a path named #{name}; gems here: #{gems(sources)}"
      end

      def paths(name) = [File.expand_path(name), (File.realpath(name) if File.exist?(name))].compact

      def gems(sources)
        names = sources.select { |source| source.origin == :gem }.filter_map(&:package).uniq.sort
        names.empty? ? "none" : "#{names.first(MOST_LISTED).join(", ")}#{", ..." if names.size > MOST_LISTED}"
      end
    end
  end
end
