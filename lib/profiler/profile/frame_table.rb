# frozen_string_literal: true

require_relative "frame"

module Profiler
  class Profile
    # Turns a document's locations into frames, with one object for equal frames.
    class FrameTable
      NO_LINE = [0, 0, 0, 0].freeze

      def initialize(strings, sources)
        @sources = sources
        @strings = strings
        @frames = {}
      end

      def frames_by_location(document)
        document.locations.map do |lines, address, library|
          (lines.empty? ? [NO_LINE] : lines).map do |line|
            @frames[[*line, address, library]] ||= build(line, address, library)
          end
        end
      end

      private

      def build(line, address, library)
        name_id, file_id, number, first_number = line
        name = name_id.zero? ? stand_in_name(address) : @strings.fetch(name_id)
        file = @strings.fetch(file_id)
        Frame.new(name, file, [number, first_number], address.nonzero?, library && @strings.fetch(library),
                  source: @sources[file])
      end

      def stand_in_name(address) = address.zero? ? "(unknown)" : -"0x#{address.to_s(16)}"
    end
    private_constant :FrameTable
  end
end
