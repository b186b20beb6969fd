# frozen_string_literal: true

require_relative "../profile/profile"

module Profiler
  # A window has the sample types for requests and queries only if it counted some, and an older `go tool pprof` refuses
  # to mix files whose types differ. So in a program that counts them, we add these types to every window.
  module CountTypes
    TYPES = [%w[requests count], %w[queries count], %w[queue_time nanoseconds]].freeze
    NAMES = TYPES.map { |name, _| name.to_sym }.freeze

    @expected = false

    class << self
      # An integration calls this as it loads, because a server's master process may never count anything.
      def expect = @expected = true

      # Returns the window with all of TYPES. If that is a copy, the original is freed and must not be used.
      def pad(window)
        source = Documents.of(window)
        header = Documents::Header.of(source)
        expect if header.names.intersect?(NAMES)
        return window if !@expected || header.names.last(NAMES.size) == NAMES

        padded = header.with(types: (header.types - TYPES) + TYPES)
        columns = padded.names.map { |name| header.names.index(name) }
        Documents.to_profile(Documents::Copy.new.call(source, padded.new_document, columns:)).tap { source.discard }
      end
    end
  end
  private_constant :CountTypes
end
