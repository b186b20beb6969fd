# frozen_string_literal: true

module Profiler
  module Report
    # Text for a terminal. Everything that came from a profile or a source file goes through `escape`.
    class Style
      CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 }.freeze
      # Control characters, line separators, and the marks that reorder text.
      UNSAFE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/

      def self.escape(text)
        String.new(text, encoding: Encoding::UTF_8).scrub.gsub(UNSAFE) { |character| character.dump[1..-2].to_s }
      end

      def self.for(io) = new(colour: io.tty? && ENV.fetch("NO_COLOR", "").empty? && ENV.fetch("TERM", "") != "dumb")

      def initialize(colour: false)
        @colour = colour
      end

      def paint(text, look) = @colour && look && !text.strip.empty? ? "\e[#{CODES.fetch(look)}m#{text}\e[0m" : text

      def heading(text) = paint(Style.escape(text), :bold)
      def note(text) = paint(Style.escape(text), :dim)
    end
  end
end
