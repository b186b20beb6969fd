# frozen_string_literal: true

require_relative "../profile/profile"
require_relative "death"

module Profiler
  # The flight record is a small file that a process keeps up to date with what it is doing, in case it is killed.
  module Flight
    # Reads the file that ext/profiler/flight/record_file.c writes. docs/formats.md describes it.
    class Record
      MAGIC = "profiler rec v1\n"
      HEADER_BYTES = 4096
      SLOT_BYTES = 128 * 1024
      FILE_BYTES = HEADER_BYTES + (2 * SLOT_BYTES)
      GROWTH = %w[rss_growth bytes].freeze
      FACTS = /\Apid (\d{1,10}) rss (-?\d{1,18}) (-?\d{1,18}) (\d{1,18})\z/
      # Only the sentence about the death needs these labels, so they are not exported.
      OWN_LABELS = [Death::GVL, Death::UNCHANGED].freeze

      class << self
        # Returns the folder for this user's records in a directory.
        def folder(directory) = "#{directory}/.profiler-records-#{Real::Process.euid}"

        def paths(directory)
          Real::Dir.glob(".profiler-records-*/*.record", base: directory).map { "#{directory}/#{_1}" }
        end

        def path?(path) = path.b.end_with?(".record")
        def dead?(path) = !open_if_dead(path) { true }.nil?

        # Returns a dead process's record as a profile. Raises Profile::FormatError if it is damaged or still locked.
        def load(path)
          open_if_dead(path) do |file|
            parse(file, path)
          end or raise Profile::FormatError, "#{path}: no dead process's record"
        end

        # Like `load`, but also deletes the record. If several processes try at once, all but one get nil.
        def take(path)
          open_if_dead(path, exclusive: true) do |file|
            next unless file.stat.owned?

            Real::File.delete(path)
            parse(file, path)
          end
        end

        private

        # A process holds its record's lock for as long as it lives, which works across containers where a pid would
        # not. A process that exits cleanly deletes the file before the lock is released.
        def open_if_dead(path, exclusive: false)
          Real::File.open(path, (exclusive ? File::RDWR : File::RDONLY) | File::NOFOLLOW | File::NONBLOCK) do |file|
            locked = file.flock((exclusive ? File::LOCK_EX : File::LOCK_SH) | File::LOCK_NB)
            yield file if locked && file.stat.file? && file.stat.nlink.positive?
          end
        rescue SystemCallError
          nil # The file is gone, or belongs to another user.
        end

        def parse(file, path)
          new(file.binmode.read(FILE_BYTES + 1).to_s).profile
        rescue Error => e
          raise Profile::FormatError, "#{path.inspect[1..-2]}: a damaged flight record: #{e.message}"
        end
      end

      def initialize(bytes)
        raise Error, "it is not of version 1" unless bytes.start_with?(MAGIC)
        raise Error, "it has #{bytes.bytesize} bytes, and not #{FILE_BYTES}" unless bytes.bytesize == FILE_BYTES

        @alive_ns, @saved_ns, @idle, *@running = bytes.unpack("q67", offset: MAGIC.bytesize)
        bodies = Array.new(2) { |slot| body_at(bytes, HEADER_BYTES + (slot * SLOT_BYTES)) }
        @body = bodies.compact.max_by(&:started_at) or raise Error, "neither of its two copies is whole"
      end

      # Returns a profile with a sample for each request and busy thread, and a comment that describes the death.
      def profile
        pid, *rss = @body.comments.first.to_s.match(FACTS)&.captures&.map(&:to_i) || raise(Error, "it names no process")
        running = @body.samples.select { |sample| running?(sample.labels) }
        death = Death.new(pid.to_i, Real.time_at(@alive_ns), running, rss, idle: @idle != 0)
        Documents.to_profile(copy(pid.to_i, death.comment))
      end

      private

      def body_at(bytes, offset)
        length = bytes.unpack1("L", offset:).to_i.clamp(0, SLOT_BYTES - 4)
        body = Profile.parse(bytes.byteslice(offset + 4, length).to_s)
        body if body.sample_types.map(&:name).first(2) == %i[samples rss_growth]
      rescue Profile::FormatError
        nil
      end

      def running?(labels) = !labels.key?(Labels::REQUEST_START) || @running.include?(labels[Labels::REQUEST_START])

      # If a window ended after the body was written, it already holds the body's time, so only the counts are copied.
      def copy(pid, comment)
        source = Documents.of(@body)
        own = Documents::Header.of(source)
        header = Documents::Header.new(own.types - [GROWTH], "", ["", "", 0], [own.start_ns, 0], [comment])
        columns = header.names.map { |name| own.names.index(name) if name == :samples || @saved_ns <= own.start_ns }
        sets, set_by_sample = Documents.label_groups(source, [Labels::REQUEST_START])
        labels = ->(key) { Documents::Copy::UNCHANGED unless OWN_LABELS.include?(key) }
        Documents::Copy.new(labels:, added_labels: { Labels::PID => pid }, keep_zeros: false)
                       .call(source, header.new_document, columns:, only: set_by_sample.map { running?(sets[_1]) })
      end
    end
  end
  private_constant :Flight
end
