# frozen_string_literal: true

module Profiler
  module Report
    # Matches the files of two profiles by their path within the gem, the standard library or the application. A
    # different release directory, checkout or gem version then makes no difference.
    class FileKeys
      # A file name with more pairs than this is skipped. It would be slow, and says little about the root.
      MOST_PAIRS = 400

      def initialize(before_frames, after_frames)
        sides = [before_frames, after_frames].map { |frames| frames.map(&:source).uniq }
        @keys = {}
        sides.zip(roots(by_name(sides.fetch(0)), by_name(sides.fetch(1)))) do |sources, root|
          sources.each { |source| @keys[source] = key(source, root.to_a) unless source.path.empty? }
        end
      end

      def [](source) = @keys.fetch(source, "")

      private

      def key(source, root)
        parts = source.key.split("/")
        source.package.nil? && parts.first(root.size) == root ? parts.drop(root.size).join("/") : source.key
      end

      def by_name(sources)
        own = sources.select { |source| source.origin == :app && source.package.nil? && !source.path.empty? }
        own.map { |source| source.key.split("/") }.uniq.group_by(&:last)
      end

      # A profile does not record its application's root, so we pick the two roots under which the most files match.
      def roots(before, after)
        pairs = before.flat_map do |name, olds|
          news = after.fetch(name, [])
          olds.size * news.size <= MOST_PAIRS ? olds.product(news) : []
        end
        votes = pairs.map { |old, new| without_common_end(old, new) }.tally
        votes.max_by { |(old, new), count| [count, -old.size - new.size] }&.first || [[], []]
      end

      def without_common_end(old, new)
        common = old.reverse.zip(new.reverse).take_while { |left, right| left == right }.size
        [old.first(old.size - common), new.first(new.size - common)]
      end
    end
  end
end
