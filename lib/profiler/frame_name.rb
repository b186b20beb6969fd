# frozen_string_literal: true

module Profiler
  # Reads the names of Ruby frames, such as "Cart#total (block at line 12)".
  module FrameName
    PLACE = / \((?:block at [^()]+|eval(?: [^()]+)?|line \d+|[^()]+\.\w+(?::\d+)?|-e(?::\d+)?)\)\z/
    TEMPLATE = %r{(?:\A|/)views/.+\.\w+\z}

    class << self
      # The method, or the top-level code, that a frame belongs to.
      def method_of(name) = name.sub(PLACE, "")

      # Every name that selects the frame: its own, its method's and, for a view, that of the method Rails compiles.
      def all_of(name)
        method = method_of(name)
        [name, method, *("#<Class>#_#{method.tr("^a-z_", "_")}" if TEMPLATE.match?(method))].uniq
      end
    end
  end
  private_constant :FrameName
end
