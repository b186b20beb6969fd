# frozen_string_literal: true

require_relative "documents/copy"
require_relative "frame_table"
require_relative "gc_event"
require_relative "labels"
require_relative "process_memory"
require_relative "sample"
require_relative "source_files"
require_relative "thread_summary"

module Profiler
  class Profile
    # A document's samples as Ruby objects, built on first use. No lock is needed: threads that race
    # build equal results.
    class Contents
      THREAD_LABELS = [Labels::THREAD_ID, Labels::PID, Labels::THREAD_NAME, Labels::STATE].freeze
      # Samples of these types are exact counts. They have no thread and no other value.
      COUNTS = %i[requests queries queue_time].freeze

      def initialize(document, header)
        @document = document
        @header = header
      end

      def samples = samples_and_gc_events[0]
      def gc_events = samples_and_gc_events[1]
      def sample_indexes = samples_and_gc_events[2]
      def timeline? = @document.label_keys.key?(Labels::END_TIMESTAMP)
      def threads = @threads ||= ThreadSummary.all(thread_totals, @header.sample_types, @header.comments)
      def memory_windows = @memory_windows ||= Documents::MemoryWindow.all(@header.comments)
      def memory = @memory ||= ProcessMemory.all(memory_windows)

      def counts(type)
        return [] unless counted.include?(type)

        only = @document.column(@header.names.index(type).to_i).map(&:nonzero?)
        read(Documents::Copy.new.call(@document, @header.new_document, only:)).freeze
      end

      def frames_by_location = @frames_by_location ||= frames_of(@document)
      def frames = @frames ||= frames_by_location.flatten(1)
      def stack(sample) = @document.locations_of(sample).flat_map { |index| frames_by_location.fetch(index) }

      # Returns the types that are counts beside the samples. In a profile without CPU or wall time, as from another
      # profiler, these types are ordinary samples.
      def counted = @header.names.intersect?(%i[cpu wall]) ? @header.names & COUNTS : []

      private

      def frames_of(document)
        FrameTable.new(document.strings, @sources ||= SourceFiles.new(@header.comments)).frames_by_location(document)
      end

      # Returns the samples, the GC events, and the samples' indexes in the document.
      def samples_and_gc_events
        @samples_and_gc_events ||= begin
          types = counted
          all = read(@document)
          measured = all.each_index.reject { |at| types.any? { |type| all.fetch(at).values.fetch(type) != 0 } }
          collections, samples = measured.partition { |at| collection?(all.fetch(at)) }
          [samples.map { all.fetch(_1) }.freeze, collections.map { GCEvent.new(all.fetch(_1).labels) }.freeze, samples]
        end
      end

      def collection?(sample)
        labels = sample.labels
        labels[Labels::GC_DURATION].is_a?(Integer) && labels[Labels::END_TIMESTAMP].is_a?(Integer) &&
          sample.values.values.all?(0)
      end

      # Sums the samples in C without their stacks and other labels, so that Ruby reads only a few for each thread.
      def thread_totals
        kept = ->(key) { Documents::Copy::UNCHANGED if THREAD_LABELS.include?(key) }
        read(Documents::Copy.new(labels: kept, max_depth: 0).call(@document, @header.new_document))
      end

      def read(document)
        stacks = document.stacks(frames_of(document))
        label_sets = document.label_sets.each { |labels| Labels.restore_unsigned(labels).freeze }
        samples = [] # : Array[Sample]
        document.each_sample(@header.names) do |stack, labels, values|
          samples << Sample.new(stacks.fetch(stack), values, label_sets.fetch(labels))
        end
        samples
      end
    end
    private_constant :Contents
  end
end
