# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "../../report/origin"

module Profiler
  module Formats
    class Html
      # Frames, each a line of a method, and the methods as [name, file, first line, origin].
      class FrameTable
        # Those of the profile whose frames are added next.
        attr_writer :releases

        # A diff has `counterparts`. Its methods and lines are then those of the text report, at their later places.
        def initialize(files, counterparts)
          @files = files
          @counterparts = counterparts
          @ids = {}
          @ids.compare_by_identity
          @method_column = []
          @line_column = []
          @methods = []
          @method_ids = {}
          @releases = nil
        end

        def id(frame) = @ids[frame] ||= add(@releases&.call(frame) || frame)

        def to_h = { methods: @methods, frames: { method: @method_column, line: @line_column } }

        private

        def add(frame)
          @method_column << method_id(frame)
          @line_column << line_of(frame)
          @line_column.size - 1
        end

        # A line that is gone counts at the start of its method. One that cannot be compared counts as its caller's.
        def line_of(frame)
          both = @counterparts or return frame.line
          both.line_key(frame) ? both.later_line(frame) || both.later_start(frame) : 0
        end

        def method_id(frame)
          file = @counterparts&.later_file(frame)&.path || frame.file
          path = file.empty? ? frame.library.to_s : file
          @method_ids[@counterparts&.method_key(frame) || [frame.name, path]] ||= add_method(frame, path)
        end

        def add_method(frame, path)
          name = @counterparts ? FrameName.method_of(frame.name) : frame.name
          origin = Report::Origin.of(frame)
          gem = frame.source.package if %i[app gem].include?(origin)
          @methods << [name, path.empty? ? -1 : @files.id(path, gem), frame.first_line, origin]
          @methods.size - 1
        end
      end
    end
  end
end
