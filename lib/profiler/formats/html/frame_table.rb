# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "../../report/origin"

module Profiler
  module Formats
    class Html
      # Frames, each a line of a method, and the methods as [name, file, first line, origin].
      class FrameTable
        # In a diff, a block counts as its method, as it does in the text report.
        def initialize(files, diff:)
          @files = files
          @diff = diff
          @ids = {}
          @ids.compare_by_identity
          @method_column = []
          @line_column = []
          @methods = []
          @method_ids = {}
          @moved_ids = {}
        end

        def id(frame) = @ids[frame] ||= add(frame)

        # After this call, known methods also match by file name alone, since each release or gem version has a folder.
        def match_moved_files
          @moved_ids = @method_ids.transform_keys { |name, path| [name, base_name(path)] }
        end

        def to_h = { methods: @methods, frames: { method: @method_column, line: @line_column } }

        private

        def add(frame)
          @method_column << method_id(frame)
          @line_column << frame.line
          @line_column.size - 1
        end

        def method_id(frame)
          path = frame.file.empty? ? frame.library.to_s : frame.file
          name = @diff ? FrameName.stable(frame.name) : frame.name
          @method_ids[[name, path]] ||= @moved_ids[[name, base_name(path)]] || add_method(frame, path)
        end

        def add_method(frame, path)
          name = @diff ? FrameName.method_of(frame.name) : frame.name
          @methods << [name, path.empty? ? -1 : @files.id(path), frame.first_line, Report::Origin.of(frame)]
          @methods.size - 1
        end

        # File.basename refuses some of the strings that a profile can hold.
        def base_name(path) = path.rpartition("/").last
      end
    end
  end
end
