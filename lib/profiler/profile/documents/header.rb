# frozen_string_literal: true

require_relative "../sample_type"

module Profiler
  module Documents
    # A document's metadata: sample types, period, time window and comments.
    class Header
      FORMAT_VERSION = 1
      NANOSECONDS_PER = { "nanoseconds" => 1, "microseconds" => 1000, "milliseconds" => 1_000_000,
                          "seconds" => 1_000_000_000 }.freeze

      attr_reader :sample_types, :default_sample_type, :period, :start_ns, :duration_ns, :comments

      def self.of(document)
        types, default_type, period, window, comments = document.header
        new(types, default_type, period, window, comments)
      end

      def initialize(types, default_type, period, window, comments)
        @sample_types = distinct(types).freeze
        @default_sample_type = names.include?(default_type.to_sym) ? default_type.to_sym : names.fetch(-1)
        @period = period
        @start_ns, @duration_ns = window
        @comments = comments.freeze
      end

      def types = sample_types.map { |type| [type.name.to_s, type.unit] }
      def names = sample_types.map(&:name)

      def period_ns
        _type, unit, length = period
        NANOSECONDS_PER[unit]&.*(length)
      end

      def check_version
        version = comments.filter_map { |comment| comment[/\Aprofiler format (\d{1,9})\z/, 1]&.to_i }.max
        return unless version && version > FORMAT_VERSION

        raise Error, "stored in format #{version}, and this gem reads format #{FORMAT_VERSION}; upgrade the gem"
      end

      def with(types: self.types, comments: self.comments)
        Header.new(types, default_sample_type.to_s, period, [start_ns, duration_ns], comments)
      end

      # Returns an empty document with this header.
      def new_document = describe(Native::Document.create(types))
      def describe(document) = document.describe(default_sample_type.to_s, period, [start_ns, duration_ns], comments)

      private

      # Renames duplicates. pprof lets two sample types share a name, but we key values by name.
      def distinct(types)
        units = {} # : Hash[String, String]
        types.each do |name, unit|
          name = "#{name}#{units.size + 1}" while units.key?(name)
          units[name] = unit
        end
        units.map { |name, unit| Profile::SampleType.new(name.to_sym, unit) }
      end
    end
  end
end
