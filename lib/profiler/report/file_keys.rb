# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # Says which files of two profiles are the same file: by their path within the gem, the standard library or the
    # application, so that another release directory, checkout or gem version makes no difference.
    class FileKeys
      # As Capistrano and its like name them. One profile can hold several, when a deploy fell between its windows.
      RELEASE = %r{/releases/[^/]*\d[^/]*(?=/)|/(?=\h*\d)\h{12,}(?=/)}
      # A name that many files have says little about the root, and makes many pairs.
      MOST_PAIRS = 400

      def initialize(before_paths, after_paths)
        @before_root, @after_root = roots(by_name(before_paths), by_name(after_paths))
      end

      def before(path) = key(path, @before_root)
      def after(path) = key(path, @after_root)

      private

      def key(path, root)
        own = parts(path)
        Origin.library_path(path) || (own.first(root.size) == root ? own.drop(root.size) : own).join("/")
      end

      def parts(path) = path.gsub(RELEASE, "/release").split("/")

      def by_name(paths)
        own = paths.uniq.select { |path| !path.empty? && Origin.of_path(path) == :app }
        own.map { |path| parts(path) }.uniq.group_by(&:last)
      end

      # A profile does not record its application's root. The two roots are those under which the most files match.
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
