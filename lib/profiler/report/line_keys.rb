# frozen_string_literal: true

require_relative "../profile/frame_name"

module Profiler
  module Report
    # Matches lines across the versions of one file, for reports, diffs and the viewer. Lines are matched by their
    # method and the digest of their content, so that an edit above a line makes no difference.
    class LineKeys
      # `frames` are the frames of all versions of the file.
      def initialize(frames)
        digests = frames.map { |frame| frame.source.digest }.uniq
        @known = digests.all?
        @one_version = digests.one?
        @keys = {}
        return if @one_version || !@known

        frames.group_by { |frame| FrameName.method_of(frame.name) }.each { |method, own| match(method, own) }
      end

      # Whether the content of every version was recorded.
      def known? = @known

      # Returns the line's key, or nil if the line cannot be matched for certain.
      def [](frame)
        return unless @known

        @one_version ? frame.line : @keys[[frame.source.digest, FrameName.method_of(frame.name), frame.line]]
      end

      private

      def match(method, frames)
        lines = frames.uniq { |frame| [frame.source.digest, frame.line] }.select { |frame| content(frame) }
        edited = edited_lines(lines)
        lines.group_by { |frame| edited[frame] || content(frame) }.each { |likeness, own| rank(method, likeness, own) }
      end

      def content(frame) = frame.source.line_digests[frame.line]
      def versions(frames) = frames.group_by { |frame| frame.source.digest }

      # If the versions have different content at the same offset in the method, we take that for one
      # line that was edited.
      def edited_lines(lines)
        count = versions(lines).size
        own = lines.group_by { |frame| content(frame) }.values.reject { |same| versions(same).size == count }.flatten
        edited = {} # : Hash[Profile::Frame, Integer]
        edited.compare_by_identity
        own.group_by { |frame| frame.line - frame.first_line }.each do |offset, there|
          there.each { |frame| edited[frame] = offset } if versions(there).size == count
        end
        edited
      end

      # Identical lines in one method are told apart by their order, if every version has the same number of them.
      def rank(method, likeness, lines)
        all = versions(lines)
        return unless all.values.map(&:size).uniq.one?

        all.each do |digest, own|
          own.map(&:line).sort.each_with_index { |line, at| @keys[[digest, method, line]] = [method, likeness, at] }
        end
      end
    end
  end
end
