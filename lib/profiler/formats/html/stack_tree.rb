# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # Stacks as a prefix tree. Node 0 is the empty stack, and a parent comes before its children.
      class StackTree
        # This is small enough that a node's key is a fixnum, which hashes fastest.
        FRAME_BITS = 30
        REQUEST_FILE = "/profiler/integrations/profiled_request.rb"

        # With `request`, stacks begin at the application, without the frames of the server and our middleware.
        def initialize(frame_table, request: false)
          @request = request
          @frame_table = frame_table
          @parents = [0]
          @frames = [-1]
          @nodes = {}
        end

        def id(frames)
          node = 0
          (@request ? in_request(frames) : frames).reverse_each do |frame|
            frame_id = @frame_table.id(frame)
            node = @nodes[(node << FRAME_BITS) | frame_id] ||= add(node, frame_id)
          end
          node
        end

        def to_h = { parent: @parents, frame: @frames }

        private

        # Frames are ordered leaf first. A sample in the profiler's own code keeps only its innermost line, which the
        # summary can link to.
        def in_request(frames)
          entry = frames.rindex { |frame| frame.file.end_with?(REQUEST_FILE) } or return frames
          outermost = frames.first(entry).rindex { |frame| frame.source.package != "profiler" && !frame.file.empty? }
          frames.first((outermost || frames.index { |frame| !frame.file.empty? } || entry) + 1)
        end

        def add(parent, frame_id)
          @parents << parent
          @frames << frame_id
          @frames.size - 1
        end
      end
    end
  end
end
