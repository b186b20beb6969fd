# frozen_string_literal: true

require_relative "../base/native"

module Profiler
  # How Ruby values become label values. The extension defines the profiler's own keys here, and States.
  module Labels
    # Span ids are unsigned 64-bit numbers in Ruby. pprof has only signed ones, so it stores the same bits as signed.
    UNSIGNED = [SPAN_ID, ROOT_SPAN_ID].freeze
    # Ordinary labels, which integrations set and reports read.
    PROCESS_NAME = "process name"
    TEST = "test"
    TEST_FILE = "test file"

    class << self
      def normalize(labels)
        raise ArgumentError, "labels must be a Hash, not #{labels.class}" unless labels.is_a?(Hash)

        labels.to_h do |key, value|
          name = utf8(key.to_s)
          raise ArgumentError, "a label's key cannot be empty" if name.empty?

          [name, value.is_a?(Integer) ? stored_number(name, value) : utf8(value.to_s)]
        end
      end

      # Identifies a thread, also in a profile that merges several processes.
      def thread_key(labels) = labels.values_at(PID, THREAD_ID)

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
  private_constant :Labels, :States
end
