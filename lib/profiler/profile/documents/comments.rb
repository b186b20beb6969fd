# frozen_string_literal: true

module Profiler
  module Documents
    # The comments of several windows, without duplicates. Each window has digests for different lines of a source file.
    # They are joined, so that a file has one comment however many windows there are.
    class Comments
      FILE = /\A#profiler file ([^ ,]+)([^ ]*) (.+)\z/m

      def initialize
        @comments = {}
        @files = {}
      end

      def add(comments)
        comments.each do |comment|
          found = FILE.match(comment) or next @comments[comment] = true
          digest, lines, path = found.captures.map(&:to_s)
          known = (@files[path.to_s] ||= {})[digest.to_s] ||= {}
          lines.to_s.split(",").drop(1).each { |line| known[line] = true }
        end
        self
      end

      def to_a
        @comments.keys + @files.flat_map do |path, versions|
          versions.map { |digest, lines| "#profiler file #{[digest, *lines.keys].join(",")} #{path}" }
        end
      end

      # Returns nil unless the file was recorded as being outside any library. Returns an empty Hash if its content
      # changed or is unknown.
      def digests(path)
        versions = @files[path] or return
        digest, lines = versions.first
        return {} if lines.nil? || versions.size > 1 || digest == "-"

        { digest:, line_digests: lines.keys.to_h { |line| [line.to_i, line.partition(":").last] } }
      end
    end
  end
end
