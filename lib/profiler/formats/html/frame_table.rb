# frozen_string_literal: true

require_relative "../../profile/frame_name"
require_relative "../../report/origin"

module Profiler
  module Formats
    class Html
      # The page's tables of frames and methods. A frame is a method and a line. A method is [name, file,
      # first line, origin].
      class FrameTable
        # The Report::Releases of the profile whose frames are added next.
        attr_writer :releases

        # Only a diff has `counterparts`. Methods and lines are then matched as in the text report, and shown where they
        # are in the later profile.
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

        # A deleted line counts as the first line of its method. A line that cannot be compared is 0, and
        # counts as its caller's.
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
