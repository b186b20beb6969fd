# frozen_string_literal: true

require_relative "selection"

module Profiler
  module Report
    # Notes which values the labels in a filter have, to say so when one of them matches nothing.
    class LabelValues
      MOST_LISTED = 20

      def initialize(wanted)
        @unmatched = wanted.dup
        @values = {}
        @keys = []
      end

      def add(window)
        document = Documents.of(window)
        @keys |= document.label_keys.keys
        @unmatched.delete_if do |key, wanted|
          values = Documents.label_groups(document, [key]).first.flat_map(&:values).map(&:to_s)
          @values[key] = [*@values[key], *values].uniq.first(MOST_LISTED + 1)
          values.intersect?(wanted)
        end
      end

      def complaints
        @unmatched.map do |key, wanted|
          next "no sample has the label #{key}; labels here: #{list(@keys)}" unless @keys.include?(key)

          "no sample has #{key}=#{wanted.join(" or ")}; its values here: #{list(@values.fetch(key))}"
        end
      end

      private

      def list(texts)
        texts.empty? ? "none" : "#{texts.sort.first(MOST_LISTED).join(", ")}#{", ..." if texts.size > MOST_LISTED}"
      end
    end
  end
end
