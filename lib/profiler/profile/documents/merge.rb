# frozen_string_literal: true

require_relative "copy"
require_relative "header"

module Profiler
  module Documents
    # Sums several documents into a new one.
    class Merge
      LONGEST_NS = (1 << 63) - 1

      def initialize(documents)
        @documents = documents
        @headers = documents.map { |document| Header.of(document) }
      end

      def document
        header = merged_header
        @documents.zip(@headers).each_with_object(header.new_document) do |(source, source_header), target|
          Copy.new.call(source, target, columns: header.names.map { |name| source_header&.names&.index(name) })
        end
      end

      private

      def merged_header
        start_ns = @headers.map(&:start_ns).reject(&:zero?).min || 0
        Header.new(sample_types, @headers.fetch(0).default_sample_type.to_s, period,
                   [start_ns, covered_ns.clamp(0, LONGEST_NS)], @headers.flat_map(&:comments).uniq)
      end

      def sample_types
        @headers.flat_map(&:sample_types).uniq.group_by(&:name).map do |name, types|
          units = types.map(&:unit)
          raise Error, "cannot merge #{name.inspect} values in #{units.map(&:inspect).join(" and ")}" if units.size > 1

          [name.to_s, units.fetch(0)]
        end
      end

      def period
        periods = @headers.map(&:period)
        first = periods.fetch(0)
        periods.select { |_type, unit| unit == first[1] }.max_by { |_type, _unit, length| length } || first
      end

      # The time during which any of them ran: processes side by side count once, and gaps not at all.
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
