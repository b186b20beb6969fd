# frozen_string_literal: true

require_relative "profile"

module Profiler
  # A window has the sample types `requests` and `queries` only if it counted some, and an older `go tool pprof`
  # refuses files whose types differ. So a program that counts writes both types to every file.
  module CountTypes
    NAMES = %i[requests queries].freeze

    @expected = false

    class << self
      # An integration calls this as it loads, since a server's first process may never count anything.
      def expect = @expected = true

      def pad(profile)
        source = Documents.of(profile)
        header = Documents::Header.of(source)
        expect if header.names.intersect?(NAMES)
        return profile unless @expected

        padded = padded(header)
        columns = padded.names.map { |name| header.names.index(name) }
        Documents.to_profile(Documents::Copy.new.call(source, padded.new_document, columns:))
      end

      private

      def padded(header)
        types = header.sample_types.to_h { |type| [type.name, type.unit] }.except(*NAMES)
        types = types.merge(NAMES.to_h { |name| [name, "count"] }).transform_keys(&:name).to_a
        Documents::Header.new(types, header.default_sample_type.name, header.period,
                              [header.start_ns, header.duration_ns], header.comments)
      end
    end
  end
  private_constant :CountTypes
end
