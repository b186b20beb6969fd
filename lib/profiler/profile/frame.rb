# frozen_string_literal: true

require_relative "record"
require_relative "source_file"

module Profiler
  class Profile
    # One line of one method. `address` and `library` are nil for Ruby code.
    class Frame
      include Record

      attr_reader :name, :file, :line, :first_line, :address, :library

      # The SourceFile, which is only for this gem's reports.
      attr_reader :source

      def initialize(name, file, lines, address, library, source: SourceFile.guess(file))
        @source = source
        @name = name
        @file = file
        @line, @first_line = lines
        @address = address
        @library = library
        @hash = [name, file, lines, address, library].hash
        freeze
      end

      # Frames are often Hash keys, so the hash is computed once.
      attr_reader :hash

      def to_h = { name:, file:, line:, first_line:, address:, library: }
      def native? = !library.nil?
      def to_s = file.empty? ? name : "#{name} (#{file}:#{line})"
      def inspect = "#<#{self.class} #{self}>"
    end
  end
end
