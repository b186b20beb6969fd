# frozen_string_literal: true

module Profiler
  module Settings
    # Turns text, as people type it, into a value. Each method raises ArgumentError saying what it expected.
    module Values
      BOOLEANS = { %w[true t yes y on 1 enabled] => true, %w[false f no n off 0 disabled] => false }
                 .flat_map { |words, value| words.map { |word| [word, value] } }.to_h.freeze
      SECONDS_IN = {
        %w[us µs] => 1r / 1_000_000, %w[ms msec millisecond milliseconds] => 1r / 1000,
        %w[s sec secs second seconds] => 1r, %w[m min mins minute minutes] => 60r, %w[h hour hours] => 3600r
      }.flat_map { |units, factor| units.map { |unit| [unit, factor] } }.to_h.freeze
      BYTES_IN = {
        "" => 1, "b" => 1, "k" => 10**3, "kb" => 10**3, "kib" => 2**10, "m" => 10**6, "mb" => 10**6, "mib" => 2**20,
        "g" => 10**9, "gb" => 10**9, "gib" => 2**30
      }.freeze
      QUANTITY = /\A\+?(\d[\d_]{0,20}(?:\.\d{0,20})?|\.\d{1,20})\s*(\D*)\z/

      class << self
        def word(text) = text.strip.delete_prefix(":").downcase.to_sym

        def boolean(text) = BOOLEANS.fetch(word(text).name) { raise ArgumentError, "expected true or false" }

        def boolean_or_auto(text)
          return :auto if word(text) == :auto

          BOOLEANS.fetch(word(text).name) { raise ArgumentError, "expected auto, true or false" }
        end

        def seconds(text) = quantity(text, SECONDS_IN.merge("" => 1), "a time such as 60s").to_f

        def milliseconds(text) = (quantity(text, SECONDS_IN.merge("" => 1r / 1000), "a time such as 10ms") * 1000).to_f

        def bytes(text) = quantity(text, BYTES_IN, "a size such as 500MB").ceil

        def count(text)
          number = quantity(text, { "" => 1 }, "a whole number")
          number.denominator == 1 ? number.to_i : raise(ArgumentError, "expected a whole number")
        end

        # nil stands for "no target".
        def percentage(text)
          return if %i[off none nil no false].include?(word(text))

          quantity(text, { "" => 1, "%" => 1 }, "a percentage such as 2%, or off").to_f
        end

        # "a:1,b=2", or with spaces alone between the pairs. A word without a value gets an empty one.
        def tags(text)
          text.split(text.include?(",") ? "," : " ").map(&:strip).reject(&:empty?).to_h do |pair|
            key, _, value = pair.partition(/\s*[:=]\s*/)
            key.empty? ? raise(ArgumentError, "expected tags such as region:eu,tier:web") : [key, value]
          end
        end

        private

        def quantity(text, units, expected)
          digits, unit = QUANTITY.match(text.strip.downcase)&.captures
          factor = unit && units[unit]
          raise ArgumentError, "expected #{expected}" unless digits && factor
          raise ArgumentError, "expected more than zero" if digits.to_r.zero?

          digits.to_r * factor.to_r
        end
      end
    end
  end
end
