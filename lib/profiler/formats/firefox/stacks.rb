# frozen_string_literal: true

require_relative "../../profile/frame"
require_relative "../track"
require_relative "categories"

module Profiler
  module Formats
    class Firefox
      # One thread's strings, functions, frames and prefix tree of stacks. Each Hash numbers its keys in order.
      class Stacks
        NO_STACK = [Profile::Frame.new(Track::NO_STACK, "", [0, 0], nil, nil)].freeze
        BYTES_PER_ROW = 64 # in memory, which is more than in the file
        FRAME_BITS = 31

        def initialize(budget)
          @budget = budget
          @strings = {}
          @functions = {}
          @frames = {}
          @nodes = {} # (parent + 1) << FRAME_BITS | frame
          @frame_indexes = {}
          @callers = {}
          [@frame_indexes, @callers].each(&:compare_by_identity)
        end

        # The sample's row in the stack table. Its leaf is coloured by the thread's state.
        def index(sample)
          frames = sample.frames.empty? ? NO_STACK : sample.frames
          node(@callers[frames] ||= callers_node(frames), frame_index(frames.fetch(0), Categories.of_state(sample)))
        end

        def string(text)
          @strings[text] ||= @strings.size.tap { @budget.spend(text.bytesize) }
        end

        def tables
          { stackTable: stack_table, frameTable: frame_table, funcTable: function_table, stringArray: @strings.keys }
        end

        private

        def callers_node(frames)
          parent = -1
          (frames.size - 1).downto(1) { |depth| parent = node(parent, frame_index(frames.fetch(depth), nil)) }
          parent
        end

        def node(parent, frame)
          @nodes[((parent + 1) << FRAME_BITS) | frame] ||= @nodes.size.tap { @budget.spend(BYTES_PER_ROW) }
        end

        def frame_index(frame, category)
          by_category = @frame_indexes[frame] ||= Array.new(Categories::LIST.size)
          by_category[category || 0] ||= add_frame(frame, category)
        end

        def add_frame(frame, category)
          file = string(frame.file) unless frame.file.empty?
          row = [string(frame.name), file, frame.first_line.nonzero?, !frame.native?]
          function = @functions[row] ||= @functions.size
          @frames[[function, frame.line.nonzero?, category || Categories.of_frame(frame)]] ||= @frames.size
        end

        def stack_table
          frame = @nodes.keys.map { |key| key & ((1 << FRAME_BITS) - 1) }
          prefix = @nodes.keys.map { |key| (key >> FRAME_BITS).nonzero?&.pred }
          categories = @frames.keys.map { |_function, _line, category| category }
          table({ frame:, prefix:, category: frame.map { |index| categories[index] } }, subcategory: 0)
        end

        def frame_table
          table(columns(@frames.keys, %i[func line category]),
                subcategory: 0, address: -1, inlineDepth: 0, column: nil, nativeSymbol: nil, innerWindowID: nil,
                implementation: nil)
        end

        # The viewer's "JavaScript" filter then shows Ruby frames alone.
        def function_table
          table(columns(@functions.keys, %i[name fileName lineNumber isJS]),
                columnNumber: nil, relevantForJS: false, resource: -1)
        end

        def columns(rows, names) = names.each_with_index.to_h { |name, at| [name, rows.map { |row| row[at] }] }

        def table(columns, **constants)
          length = columns.values.fetch(0).size
          { length:, **columns, **constants.transform_values { |value| Array.new(length, value) } }
        end
      end
    end
  end
end
