# frozen_string_literal: true

require_relative "text"

module Profiler
  module Report
    # Text for a terminal. Everything that came from a profile or a source file goes through `escape`.
    class Style
      CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, magenta: 35, cyan: 36 }.freeze
      # Control characters, line separators, and the marks that reorder text.
      UNSAFE = /[\p{Cc}\u2028\u2029\u202A-\u202E\u2066-\u2069]/
      # A report is at most this wide, unless the terminal is wider.
      WIDTH = 100

      def self.escape(text)
        String.new(text, encoding: Encoding::UTF_8).scrub.gsub(UNSAFE) { |character| character.dump[1..-2].to_s }
      end

      def self.for(io)
        return new unless io.tty?

        require "io/console"
        new(colour: ENV.fetch("NO_COLOR", "").empty? && ENV.fetch("TERM", "") != "dumb",
            width: [io.winsize.last, WIDTH].max.to_i, terminal: true)
      end

      attr_reader :width

      def initialize(colour: false, width: WIDTH, terminal: false)
        @terminal = terminal
        @colour = colour
        @width = width
      end

      def terminal? = @terminal
      def paint(text, look) = @colour && look && !text.strip.empty? ? "\e[#{CODES.fetch(look)}m#{text}\e[0m" : text

      def heading(text) = paint(Text.shorten(Style.escape(text), width), :bold)
      def note(text) = paint(Style.escape(text), :dim)
      def paragraph(text, look) = Text.wrap(Style.escape(text), width).map { paint(Text.shorten(_1, width), look) }
    end
  end
end
