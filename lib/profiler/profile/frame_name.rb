# frozen_string_literal: true

module Profiler
  # Reads the names of Ruby frames, such as "Cart#total (block at line 12)".
  module FrameName
    PLACE = / \((?:block at [^()]+|eval(?: [^()]+)?|line \d+|[^()]+\.\w+(?::\d+)?|-e(?::\d+)?)\)\z/

    class << self
      # Returns the name of the method, or top-level code, that a frame belongs to. A diff matches frames by it, because
      # an edit above a block changes the line number in the block's name.
      def method_of(name) = name.sub(PLACE, "")

      # Returns every name by which a filter or a matcher can select the frame.
      def all_of(name) = [name, method_of(name)].uniq
    end
  end
  private_constant :FrameName
end
