# frozen_string_literal: true

require_relative "comments"
require_relative "copy"
require_relative "header"
require_relative "heaps"
require_relative "peaks"

module Profiler
  module Documents
    # Sums documents into a new one as they are added, so that they need not all be in memory at once.
    class Merge
      LONGEST_NS = (1 << 63) - 1
      RETAINED = %i[retained_objects retained_space].freeze

      def initialize
        @headers = []
        @comments = Comments.new
        @types = {}
        @retained = {}
        @heaps = Heaps.new
        @peaks = Peaks.new
        @sum = Native::Document.create([])
      end

      # `labels` has rules as Projection describes. With it, samples whose values are all zero are dropped, because they
      # carry nothing but labels. `pids` are the processes that recorded the window.
      def add(source, labels: nil, pids: nil)
        header = Header.of(source)
        header.names == RETAINED ? keep_latest(source, pids) : add_window(source, header, labels, pids)
      end

      # Call it once, after the last `add`.
      def document
        @retained.each_value { |source| add_window(source, Header.of(source), nil, nil) }
        (@heaps.latest + @peaks.highest).each { Copy.new.call(_1.document, @sum, columns: columns(_1.header)) }
        merged_header.describe(@sum)
      end

      private

      # A retained heap covers its whole process at one moment, so only each process's latest one counts.
      def keep_latest(source, pids)
        key = pids || Documents.pids(source)
        @retained[key] = [source, *@retained[key]].max_by { |own| Header.of(own).start_ns } || source
      end

      def add_window(source, header, labels, pids)
        widen(header.sample_types)
        @headers << header.with(comments: [])
        @comments.add(header.comments)
        gauges = header.names & [*Heaps::GAUGES, Peaks::TYPE]
        copy = Copy.new(labels:, keep_zeros: labels.nil? && gauges.empty?)
        copy.call(source, @sum, columns: columns(header, header.names - gauges))
        return if gauges.empty?

        add_collections(source, header) unless labels
        add_gauges(copy, source, header, pids || Documents.pids(source))
      end

      def add_gauges(copy, source, header, pids)
        { @heaps => Heaps::GAUGES, @peaks => [Peaks::TYPE] }.each do |windows, names|
          next unless header.names.intersect?(names)

          own = header.with(types: header.types.select { |name, _| names.include?(name.to_sym) })
          columns = own.names.map { |name| header.names.index(name) }
          windows.add(copy.call(source, own.new_document, columns:), own, pids)
        end
      end

      def columns(header, wanted = header.names)
        @types.keys.map { |name| header.names.index(name) if wanted.include?(name) }
      end

      def add_collections(source, header)
        sets, set_by_sample = Documents.label_groups(source, [Labels::GC_DURATION])
        Copy.new.call(source, @sum, columns: columns(header, []), only: set_by_sample.map { sets.fetch(_1).any? })
      end

      # Adds any new sample types. A document's types are fixed, so this copies the sum to a new document.
      def widen(sample_types)
        known = @types.size
        sample_types.each do |type|
          unit = @types[type.name] ||= type.unit
          next if unit == type.unit

          raise Error, "cannot merge #{type.name.inspect} values in #{unit.inspect} and #{type.unit.inspect}"
        end
        return if @types.size == known

        narrower = @sum
        @sum = Copy.new.call(narrower, Native::Document.create(types))
        narrower.discard
      end

      def types = @types.map { |name, unit| [name.to_s, unit] }

      def merged_header
        start_ns = @headers.map(&:start_ns).reject(&:zero?).min || 0
        Header.new(types, @headers.fetch(0).default_sample_type.to_s, period,
                   [start_ns, covered_ns.clamp(0, LONGEST_NS)], @comments.to_a)
      end

      def period
        periods = @headers.map(&:period)
        first = periods.fetch(0)
        periods.select { |_type, unit| unit == first[1] }.max_by { |_type, _unit, length| length } || first
      end

      # Returns the time that at least one document covers. Overlaps count once, and gaps do not count.
      def covered_ns
        undated, dated = @headers.partition { |header| header.start_ns.zero? }
        reached_ns = -LONGEST_NS
        undated.sum(&:duration_ns) + dated.sort_by(&:start_ns).sum do |header|
          from_ns = [header.start_ns, reached_ns].max
          reached_ns = [header.start_ns + header.duration_ns, from_ns].max
          reached_ns - from_ns
        end
      end
    end
  end
end
