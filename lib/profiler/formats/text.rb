# frozen_string_literal: true

require_relative "../report/summary"

module Profiler
  module Formats
    # The summary that `profiler report` prints.
    class Text
      def initialize(profile)
        @profile = profile
      end

      def render = Report::Summary.new(Report::Analysis.new(@profile)).render
    end
  end
end
