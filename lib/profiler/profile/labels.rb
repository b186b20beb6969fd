# frozen_string_literal: true

module Profiler
  class Profile
    # The labels that have a meaning of their own, and how Ruby values become label values.
    module Labels
      THREAD_ID = "thread id"
      THREAD_NAME = "thread name"
      PID = "pid"
      STATE = "state"
      END_TIMESTAMP = "end_timestamp_ns"
      GC_DURATION = "gc duration_ns"
      # pprof's numbers are signed; these keep their 64 bits there and are unsigned in Ruby.
      UNSIGNED = ["span id", "local root span id"].freeze

      class << self
        def normalize(labels)
          raise ArgumentError, "labels must be a Hash, not #{labels.class}" unless labels.is_a?(Hash)

          labels.to_h do |key, value|
            name = utf8(key.to_s)
            raise ArgumentError, "a label's key cannot be empty" if name.empty?

            [name, value.is_a?(Integer) ? stored_number(name, value) : utf8(value.to_s)]
          end
        end

        def restore_unsigned(labels)
          UNSIGNED.each do |key|
            value = labels[key]
            labels[key] = value + (1 << 64) if value.is_a?(Integer) && value.negative?
          end
          labels
        end

        private

        # A number that pprof cannot hold is kept as text.
        def stored_number(key, number)
          return number - (1 << 64) if UNSIGNED.include?(key) && number.positive? && number.bit_length == 64

          number.bit_length < 64 ? number : number.to_s
        end

        def utf8(text)
          text.encode(Encoding::UTF_8).scrub
        rescue EncodingError
          String.new(text, encoding: Encoding::UTF_8).scrub
        end
      end
    end
    private_constant :Labels
  end
end
