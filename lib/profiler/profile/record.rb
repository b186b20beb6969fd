# frozen_string_literal: true

module Profiler
  class Profile
    # Equality by content, for the frozen values that a profile hands out.
    module Record
      def to_h = instance_variables.to_h { |name| [name.to_s.delete_prefix("@").to_sym, instance_variable_get(name)] }
      def ==(other) = other.instance_of?(self.class) && to_h == other.to_h
      alias eql? ==
      def hash = to_h.hash
    end
    private_constant :Record
  end
end
