# frozen_string_literal: true

module Profiler
  # Reads the names of Ruby frames, such as "Cart#total (block at line 12)".
  module FrameName
    PLACE = / \((?:block at [^()]+|eval(?: [^()]+)?|line \d+|[^()]+\.\w+(?::\d+)?|-e(?::\d+)?)\)\z/
    TEMPLATE = %r{(?:\A|/)views/.+\.\w+\z}

    class << self
      # The method, or the top-level code, that a frame belongs to.
      def method_of(name) = name.sub(PLACE, "")

      # What a diff matches frames by. An edit above a block changes the line in its name, so a block counts as its
      # method. A view counts as the method that Rails compiles from it, which is its name in older profiles.
      def stable(name)
        method = method_of(name)
        TEMPLATE.match?(method) ? "#<Class>#_#{method.tr("^a-z_", "_")}" : method
      end

      # Every name by which a filter or a matcher selects the frame.
      def all_of(name) = [name, method_of(name), stable(name)].uniq
    end
  end
  private_constant :FrameName
end
