# frozen_string_literal: true

require_relative "../labels"

module Profiler
  module Documents
    # Copies samples from one document to another, changing their labels and depth. It runs in C, without the GVL.
    # Projection describes the arguments.
    class Copy
      UNLIMITED = (1 << 32) - 1
      UNCHANGED = { numbers: :keep }.freeze
      # The numbers match number_style in label_rules.h.
      NUMBER_STYLES = { keep: 0, drop: 1, decimal: 2, unsigned: 3, hex: 4, one: 5 }.freeze
      # The numbers match location_role in copier.h.
      ROLES = { shown: 0, hidden: 1, as_caller: 2, never: 3, always: 4 }.freeze

      def initialize(labels: nil, added_labels: {}, max_depth: nil, keep_zeros: true)
        @labels = labels
        @added_labels = Labels.normalize(added_labels).to_a
        @max_depth = max_depth || UNLIMITED
        @keep_zeros = keep_zeros
      end

      # `columns` has, for each sample type of the target, the source's index, the key of a numeric label, or nil.
      # `only` says for each sample whether to copy it, and `roles` for each location whether to hide it.
      # Returns the target.
      def call(source, target, columns: source.totals.each_index.to_a, first: 0, count: UNLIMITED, only: nil,
               roles: nil)
        selection = [first, count, @max_depth, @keep_zeros, only, roles&.map { ROLES.fetch(_1) }] # : Native::Document::selection
        sources = columns.map { |column| column.is_a?(String) ? [source.string_id(column).to_i] : column }
        target.append(source, sources, selection, rules_for(source), @added_labels)
      end

      private

      def rules_for(source)
        labels = @labels
        source.label_keys.filter_map do |key, id|
          rule = labels ? labels[key] : UNCHANGED
          next unless rule

          [id, rule[:key] || key, number_style(key, rule), rule[:max_bytes] || UNLIMITED, replacements(source, rule)]
        end
      end

      def number_style(key, rule)
        style = rule[:numbers] || :keep
        NUMBER_STYLES.fetch(style == :decimal && Labels::UNSIGNED.include?(key) ? :unsigned : style)
      end

      def replacements(source, rule)
        rule[:values].to_a.filter_map do |from, to|
          id = source.string_id(from)
          [id, to.to_s] if id
        end
      end
    end
  end
end
