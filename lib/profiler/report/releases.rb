# frozen_string_literal: true

require_relative "line_keys"

module Profiler
  module Report
    # A profile holds several releases of a file if a deploy happened between its windows. This maps each line of an
    # earlier release to the same line in the latest release that has it, so that the line gets one row.
    class Releases
      def initialize(profile)
        @profile = profile
      end

      def frames = @frames ||= latest.empty? ? recorded : recorded.map { |frame| call(frame) }
      def call(frame) = latest.empty? ? frame : latest.fetch(frame, frame)

      private

      def recorded = Documents.contents(@profile).frames
      def latest = @latest ||= repeated(recorded).flat_map { copies(_1) }.flat_map { unite(_1.flatten) }.to_h

      # For each file name that several paths share, returns the frames of each path, in the order in
      # which they were read.
      def repeated(frames)
        by_file = frames.group_by(&:source).reject { |source, _| source.path.empty? }
        by_file.group_by { |source, _| source.path.rpartition("/").last }.values.reject(&:one?).map { _1.map(&:last) }
      end

      def copies(files)
        owners = {} # : Hash[untyped, Integer]
        groups = files.each_with_index.group_by do |frames, at|
          own = signs(frames)
          first = own.filter_map { |sign| owners[sign] }.min || at
          own.each { |sign| owners[sign] ||= first }
          first
        end
        groups.values.reject(&:one?).map { |same| same.map(&:first) }
      end

      # Returns keys that copies of one file share. Release directories can have any name, so two paths that differ in
      # one directory count as one file if a method has an identical line in both.
      def signs(frames)
        source = frames.fetch(0).source
        return [source.key] unless source.digest

        lines = frames.select { |frame| FrameName.method_of(frame.name).match?(/\w[#.]\w/) }
                      .map { |frame| [FrameName.method_of(frame.name), source.line_digests[frame.line]] }
        [source.key, *but_one_directory(source.path.split("/")).product(lines.uniq)]
      end

      def but_one_directory(parts) = (1...(parts.size - 1)).map { |at| [parts.take(at), parts.drop(at + 1)] }

      # Returns pairs of a frame and the frame that replaces it.
      def unite(frames)
        key = frames.fetch(-1).source.key
        line_of = line_keys(frames)
        frames.group_by { |frame| [line_of[frame] || frame, *code(frame)] }.values.flat_map do |same|
          same.product([with_key(same.fetch(-1), key)])
        end
      end

      # The full name is not compared, because a block's name includes its line number, which may have changed.
      def code(frame) = [FrameName.method_of(frame.name), frame.name == FrameName.method_of(frame.name)]

      # Without digests, a file counts as unchanged if each of its methods begins on the same line in every release.
      def line_keys(frames)
        keys = LineKeys.new(frames)
        return keys if keys.known?

        unmoved = frames.group_by(&:name).each_value.all? { |own| own.uniq(&:first_line).one? }
        ->(frame) { frame.line if unmoved }
      end

      def with_key(frame, key)
        Profile::Frame.new(frame.name, frame.file, [frame.line, frame.first_line], frame.address, frame.library,
                           source: frame.source.with(key:))
      end
    end
  end
end
