# frozen_string_literal: true

require_relative "../../report/origin"
require_relative "../../report/sources"

module Profiler
  module Formats
    class Html
      # The files that frames name, each with a short name and, for Ruby sources, its lines.
      class FileTable
        # This limit keeps the page quick to open. The application's files are embedded first.
        MAX_SOURCE_BYTES = 16 * 1024 * 1024
        LIBRARY_ROOT = %r{\A.*/(?:gems/(?=[^/]+-\h[^/]*/)|ruby/\d+\.\d+\.\d+[^/]*/)}

        def initialize(source_directory, started_at)
          @started_at = started_at
          @sources = Report::Sources.new(source_directory:)
          @root = prefix(source_directory || ".")
          @ids = {}
          @gems = {}
        end

        def id(path, gem)
          @gems[path] = gem
          @ids[path] ||= @ids.size
        end

        def to_a
          lines = embedded_lines
          @gems.map do |path, gem|
            { path:, name: short_name(path), gem:, lines: lines[path], modified: modified?(path) }
          end
        end

        private

        def prefix(directory)
          "#{String.new(Real::File.expand_path(directory), encoding: Encoding::UTF_8).scrub}/"
        rescue SystemCallError
          "" # The program has removed its working directory.
        end

        def app?(path) = Report::Origin.of_path(path) == :app
        def short_name(path) = app?(path) ? path.delete_prefix(@root) : path.sub(LIBRARY_ROOT, "")

        # A profile from another profiler may have no start time.
        def modified?(path) = @started_at.to_i.positive? && (@sources.modified_at(path) || @started_at) > @started_at

        def embedded_lines
          room = MAX_SOURCE_BYTES
          @ids.keys.partition { |path| app?(path) }.flatten.to_h do |path|
            lines = @sources.lines(path) if room.positive?
            room -= lines.sum { |line| line.bytesize + 1 } if lines
            [path, lines]
          end
        end
      end
    end
  end
end
