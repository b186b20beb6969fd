# frozen_string_literal: true

require_relative "../base/error"
require_relative "../base/native"
require_relative "contents"
require_relative "documents"
require_relative "labels"

module Profiler
  # What a session recorded, or a pprof file held. Immutable, and safe to share between threads.
  # Its `write` method is in output/output.rb, because the formats depend on this class.
  class Profile
    include Documents::Owner

    # The input cannot be read as a profile.
    class FormatError < Error; end

    class << self
      # Reads a pprof file, gzipped or not. Raises FormatError, naming the file and the cause.
      def load(path)
        parse(read(path))
      rescue FormatError, SystemCallError => e
        raise FormatError, "#{Real::File.path(path).inspect[1..-2]}: #{e.message.scrub.sub(/ @ .*/m, "")}"
      end

      def parse(bytes)
        new(Native::Document.decode(bytes).tap { |document| Documents::Header.of(document).check_version })
      rescue Error => e
        raise FormatError, e.message
      end

      # Returns one profile with the sample types of all. Equal samples are summed, but live heaps are
      # not summed over time.
      def merge(profiles)
        list = profiles.to_a
        raise ArgumentError, "merge needs one or more profiles" if list.empty? || !list.all?(Profile)

        new(list.each_with_object(Documents::Merge.new) { |profile, sum| sum.add(Documents.of(profile)) }.document)
      end

      private :new

      private

      def read(path)
        limit = Native::Document::MAX_INPUT_BYTES
        Real::File.open(Real::File.path(path), "rb") do |file|
          raise FormatError, "over the limit of #{limit >> 20} MiB" if file.size > limit

          # A pipe has no size, so we read one byte past the limit, which makes the decoder refuse it.
          (file.stat.file? ? file.read : file.read(limit + 1)) || ""
        end
      end
    end

    def initialize(document)
      @document = document
      @header = Documents::Header.of(document)
      @contents = Contents.new(document, @header)
      freeze
    end

    def sample_types = @header.sample_types
    def default_sample_type = @header.default_sample_type
    def started_at = Real.time_at(@header.start_ns)
    def duration_ns = @header.duration_ns
    def period_ns = @header.period_ns
    def comments = Documents.plain(@header.comments)
    def totals = @header.names.zip(document.totals).to_h { |name, total| [name, total || 0] }
    def samples = @contents.samples
    def gc_events = @contents.gc_events
    def requests = @contents.counts(:requests)
    def queries = @contents.counts(:queries)
    def threads = @contents.threads
    def memory = @contents.memory
    def timeline? = @contents.timeline?

    # Returns a copy with these labels on every sample. They replace any labels with the same keys.
    def with_labels(labels)
      added = Labels.normalize(labels)
      kept = ->(key) { Documents::Copy::UNCHANGED unless added.key?(key) }
      Documents.to_profile(Documents::Copy.new(labels: kept, added_labels: added).call(document, @header.new_document))
    end

    # Returns the profile as gzipped pprof.
    def to_pprof = document.encode

    def inspect = "#<#{self.class} duration_ns=#{duration_ns} #{totals.map { |pair| pair.join("=") }.join(" ")}>"
  end
end
