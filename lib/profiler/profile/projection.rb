# frozen_string_literal: true

require_relative "profile"

module Profiler
  # Reshapes a profile into the pprof that one backend wants. Samples that become equal are summed. The work on
  # samples is done in C, without the GVL.
  #
  #   Projection.new(
  #     sample_types: { "cpu-time" => :cpu, "wall-time" => :wall },
  #     period: ["cpu", "nanoseconds", 9_000_000],
  #     labels: { "span id" => { key: "span_id", numbers: :hex }, "state" => { values: { "running" => "had cpu" } } },
  #     max_depth: 1000
  #   ).parts(profile, max_samples: 16_000, max_bytes: 2_000_000) # => gzipped pprof strings
  #
  # sample_types:: New name => the profile's type, which may be used twice. Units stay. A type that the profile lacks
  #                is left out. nil keeps all.
  # period::       [type, unit, length], or :none. nil keeps the profile's.
  # labels::       A Hash or lambda, asked once for each label key. nil drops the label; a rule keeps it, and may be
  #                empty. Without this argument all labels stay. A rule may have:
  #                key::       the new key
  #                numbers::   :keep, :drop, or as text :decimal (span ids unsigned) or :hex (16 digits)
  #                values::    old text => new text, or nil to drop the label; other text stays
  #                max_bytes:: longer text is cut between characters
  # added_labels:: Put on every sample.
  # max_depth::    A deeper stack keeps both its ends, with "(truncated)" between.
  # keep_zeros::   Keep samples whose chosen values are all zero, as those of GC events are. False by default.
  class Projection
    NO_PERIOD = ["", "", 0].freeze
    # Parts start this far apart, because Pyroscope keeps only one profile for each series and millisecond.
    PART_STEP_NS = 1_000_000

    def initialize(sample_types: nil, period: nil, labels: nil, added_labels: {}, max_depth: nil, keep_zeros: false)
      @sample_types = sample_types
      @period = period.is_a?(Symbol) ? NO_PERIOD : period
      @copy = Documents::Copy.new(labels:, added_labels:, max_depth:, keep_zeros:)
    end

    # Returns the label keys that occur in a profile, without building its samples.
    def self.label_keys(profile) = Documents.of(profile).label_keys.keys

    # Returns the reshaped Profile, or nil if it would have no sample type.
    def call(profile)
      document = project(Documents.of(profile))
      Documents.to_profile(document) if document
    end

    # Like #call, but returns gzipped pprof.
    def to_pprof(profile)
      document = project(Documents.of(profile))
      discarding(document, &:encode) if document
    end

    # Returns gzipped pprof strings that together hold every sample, or none if no sample is left. `max_bytes` counts
    # bytes before compression, and a single sample that is larger gets a part to itself. The first part starts at
    # `start_ns`, and each of the others a millisecond after the one before.
    def parts(profile, max_samples: nil, max_bytes: nil, start_ns: nil)
      document = project(Documents.of(profile)) or return []
      discarding(document) do
        ranges = divide(0, document.sample_count, pieces(document.sample_count, max_samples))
        encode_ranges(document, ranges, max_bytes, start_ns || Documents::Header.of(document).start_ns)
      end
    end

    private

    def discarding(document)
      yield document
    ensure
      document.discard
    end

    def project(source)
      header = Documents::Header.of(source)
      chosen = chosen_types(header)
      return if chosen.empty?

      @copy.call(source, new_document(header, chosen), columns: chosen.values.map { |name| header.names.index(name) })
    end

    def chosen_types(header)
      wanted = @sample_types || header.names.to_h { |name| [name, name] }
      wanted.select { |_, name| header.names.include?(name) }.transform_keys(&:to_s)
    end

    def new_document(header, chosen)
      units = header.sample_types.to_h { |type| [type.name, type.unit] }
      types = chosen.map { |new_name, name| [new_name, units.fetch(name)] } # : Array[[String, String]]
      Documents::Header.new(types, chosen.key(header.default_sample_type).to_s, @period || header.period,
                            [header.start_ns, header.duration_ns], Documents.plain(header.comments)).new_document
    end

    def encode_ranges(document, ranges, max_bytes, start_ns)
      parts = [] # : Array[String]
      while (range = ranges.shift)
        first, count = range
        gzipped = encode(document, first, count, start_ns + (parts.size * PART_STEP_NS))
        needed = pieces(gzipped.unpack1("V", offset: gzipped.bytesize - 4).to_i, max_bytes) # gzip ends with the size
        needed == 1 || count == 1 ? parts << gzipped : ranges = divide(first, count, needed) + ranges
      end
      parts
    end

    def encode(document, first, count, start_ns)
      types, default_type, period, window, comments = document.header
      part = Documents::Header.new(types, default_type, period, [start_ns, window[1]], comments).new_document
      discarding(Documents::Copy.new.call(document, part, first:, count:), &:encode)
    end

    def pieces(size, limit) = limit ? Rational(size, limit).ceil : 1

    # Splits the samples into ranges. Each range is the index of its first sample, and a count.
    def divide(first, count, ranges)
      return [] if count.zero?

      size = pieces(count, ranges)
      (0...count).step(size).map { |offset| [first + offset, [size, count - offset].min] }
    end
  end
  private_constant :Projection
end
