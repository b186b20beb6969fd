# frozen_string_literal: true

require_relative "file_keys"
require_relative "line_keys"

module Profiler
  module Report
    # Matches the methods and lines of a diff's two sides, for both the text report and the viewer.
    class Counterparts
      def initialize(before_frames, after_frames)
        @files = FileKeys.new(before_frames, after_frames)
        @lines = (before_frames + after_frames).group_by { |frame| file_key(frame) }
                                               .transform_values { |frames| LineKeys.new(frames) }
        @after_files = after_frames.to_h { |frame| [file_key(frame), frame.source] }
        @after_methods = after_frames.select { |frame| FrameName.method_of(frame.name) == frame.name }
                                     .to_h { |frame| [method_key(frame), frame.first_line] }
        @after_lines = after_frames.to_h { |frame| [line_key(frame), frame] }.except(nil)
      end

      # Whether any file's lines can be compared.
      def lines? = @lines.each_value.any?(&:known?)

      def method_key(frame) = [FrameName.method_of(frame.name), file_key(frame)]

      # Returns nil if the line cannot be compared.
      def line_key(frame)
        file = file_key(frame)
        @lines[file]&.[](frame)&.then { |line| [file, line] }
      end

      # Returns the frame's file on the later side, or nil if that side lacks it.
      def later_file(frame) = @after_files[file_key(frame)]

      # Returns the line's number on the later side. Returns nil if it is gone, or was not sampled there
      # and may have moved.
      def later_line(frame)
        unchanged = frame.source.digest && later_file(frame)&.digest == frame.source.digest
        unchanged ? frame.line : @after_lines[line_key(frame)]&.line
      end

      # Returns the first line of the frame's method on the later side, or 0.
      def later_start(frame) = @after_methods.fetch(method_key(frame), 0)

      private

      def file_key(frame) = @files[frame.source]
    end
  end
end
