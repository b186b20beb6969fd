# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "../../report/origin"
require_relative "moves"

module Profiler
  module Formats
    class Html
      # Frames, each a line of a method, and the methods as [name, file, first line, origin].
      class FrameTable
        # Set before the frames of a baseline are added.
        attr_writer :moves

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
          @moves = nil
        end

        def id(frame) = @ids[frame] ||= add(frame)

        def to_h = { methods: @methods, frames: { method: @method_column, line: @line_column } }

        private

        def add(frame)
          path, line = @moves&.call(frame) || [Moves.path_of(frame), frame.line]
          @method_column << method_id(frame, path)
          @line_column << line
          @line_column.size - 1
        end

        def method_id(frame, path)
          @method_ids[[@diff ? FrameName.stable(frame.name) : frame.name, path]] ||= add_method(frame, path)
        end

        def add_method(frame, path)
          name = @diff ? FrameName.method_of(frame.name) : frame.name
          @methods << [name, path.empty? ? -1 : @files.id(path), frame.first_line, Report::Origin.of(frame)]
          @methods.size - 1
        end
      end
    end
  end
end
