# frozen_string_literal: true

module Profiler
  # The label keys that the profiler gives a meaning, and how Ruby values become label values.
  module Labels
    THREAD_ID = "thread id"
    THREAD_NAME = "thread name"
    PID = "pid"
    STATE = "state"
    SPAN_ID = "span id"
    ROOT_SPAN_ID = "local root span id"
    ENDPOINT = "trace endpoint"
    ALLOCATION_CLASS = "allocation class"
    END_TIMESTAMP = "end_timestamp_ns"
    GC_DURATION = "gc duration_ns"
    GC_REASON = "gc reason"
    GC_TYPE = "gc type"
    # Span ids are unsigned 64-bit numbers in Ruby. pprof has only signed ones, so it stores the same bits as signed.
    UNSIGNED = [SPAN_ID, ROOT_SPAN_ID].freeze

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

  # The values of the "state" label.
  module States
    RUNNING = "running"
    GC = "gc"
    BLOCKED = "blocked"
    GVL_WAIT = "waiting for gvl"
    CPU_WAIT = "waiting for cpu"
  end
  private_constant :Labels, :States
end
