# frozen_string_literal: true

require_relative "record"

module Profiler
  class Profile
    # One kind of value, such as :cpu in "nanoseconds".
    class SampleType
      include Record

      attr_reader :name, :unit

      def initialize(name, unit)
        @name = name
        @unit = unit
        freeze
      end
    end
  end
end
