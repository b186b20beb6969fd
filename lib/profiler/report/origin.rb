# frozen_string_literal: true

require_relative "../profile/source_file"

module Profiler
  module Report
    # Says what kind of code a frame is.
    module Origin
      # Other profilers give a C method one of these as its file.
      NO_FILE = ["", "(unknown)", "<cfunc>"].freeze

      class << self
        # Returns :app, :gem, :stdlib, :c (a method written in C), :native (a machine frame) or :marker.
        def of(frame)
          return :native if frame.native?
          return frame.source.origin unless NO_FILE.include?(frame.file)

          frame.name.start_with?("(") && frame.name.end_with?(")") ? :marker : :c
        end

        # This is only a guess, which is good enough for printing or finding a path.
        def of_path(path) = SourceFile.guess(path.scrub).origin
      end
    end
  end
  private_constant :Report
end
