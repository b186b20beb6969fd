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

    def initialize(sample_types: nil, period: nil, labels: nil, added_labels: {}, max_depth: nil, keep_zeros: false)
      @sample_types = sample_types
      @period = period.is_a?(Symbol) ? NO_PERIOD : period
      @copy = Documents::Copy.new(labels:, added_labels:, max_depth:, keep_zeros:)
    end

    # The label keys that occur in a profile, found without building its samples.
    def self.label_keys(profile) = Documents.of(profile).label_keys.keys

    # The reshaped Profile, or nil if it would have no sample type.
    def call(profile)
      document = project(Documents.of(profile))
      Documents.to_profile(document) if document
    end

    # The same as gzipped pprof.
    def to_pprof(profile)
      document = project(Documents.of(profile))
      discarding(document, &:encode) if document
    end

    # Gzipped pprof strings that together hold every sample; none if no sample is left. `max_bytes` counts bytes
    # before compression. A single sample that is larger gets a part to itself.
    def parts(profile, max_samples: nil, max_bytes: nil)
      document = project(Documents.of(profile)) or return []
      discarding(document) do
        next [] if document.sample_count.zero?

        split(document, pieces(document.sample_count, max_samples)) { |part| encode(part, max_bytes) }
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
                            [header.start_ns, header.duration_ns], header.comments).new_document
    end

    def encode(document, max_bytes)
      gzipped = document.encode
      plain_bytes = gzipped.unpack1("V", offset: gzipped.bytesize - 4).to_i # gzip ends with the plain size
      count = pieces(plain_bytes, max_bytes)
      return [gzipped] if count == 1 || document.sample_count == 1

      split(document, count) { |part| encode(part, max_bytes) }
    end

    def pieces(size, limit) = limit ? Rational(size, limit).ceil : 1

    def split(document, count, &block)
      return yield(document) if count == 1

      header = Documents::Header.of(document)
      size = pieces(document.sample_count, count)
      (0...document.sample_count).step(size).flat_map do |first|
        discarding(Documents::Copy.new.call(document, header.new_document, first:, count: size), &block)
      end
    end
  end
  private_constant :Projection
end
