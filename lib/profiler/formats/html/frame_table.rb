# frozen_string_literal: true

require_relative "../../frame_name"
require_relative "../../report/origin"

module Profiler
  module Formats
    class Html
      # Frames, each a line of a method, and the methods as [name, file, first line, origin].
      class FrameTable
        def initialize(files)
          @files = files
          @ids = {}
          @ids.compare_by_identity
          @method_column = []
          @line_column = []
          @methods = []
          @method_ids = {}
          @moved_ids = {}
        end

        def id(frame) = @ids[frame] ||= add(frame)

        # From now on, a known method is also found in another folder: each release or gem version has its own.
        # A block is also found by its method, since any edit above it changes the line in its name.
        def match_moved_files
          @moved_ids = @method_ids.transform_keys { |name, path| [name, base_name(path)] }
          @moved_ids.dup.each { |(name, base), id| @moved_ids[[moved_name(name), base]] ||= id }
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
          @method_ids[[frame.name, path]] ||= moved_id(frame.name, base_name(path)) || add_method(frame, path)
        end

        def moved_id(name, base) = @moved_ids[[name, base]] || @moved_ids[[moved_name(name), base]]
        def moved_name(name) = FrameName.method_of(name).then { |method| method == name ? name : "#{method} (block)" }

        def add_method(frame, path)
          @methods << [frame.name, path.empty? ? -1 : @files.id(path), frame.first_line, Report::Origin.of(frame)]
          @methods.size - 1
        end

        # File.basename refuses some of the strings that a profile can hold.
        def base_name(path) = path.rpartition("/").last
      end
      private_constant :FrameTable
    end
  end
end
