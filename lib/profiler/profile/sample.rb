# frozen_string_literal: true

require_relative "record"

module Profiler
  class Profile
    # The values summed for one stack, leaf first, under one set of labels.
    class Sample
      include Record

      attr_reader :frames, :values, :labels

      def initialize(frames, values, labels)
        @frames = frames
        @values = values
        @labels = labels
        freeze
      end
    end
  end
end
