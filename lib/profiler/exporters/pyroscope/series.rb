# frozen_string_literal: true

module Profiler
  module Exporters
    class Pyroscope
      # The names and labels under which Pyroscope stores samples. Tags and sample labels share one limit.
      class Series
        # The server allows 30 labels on a series, and up to nine of them are its own.
        MAX_LABELS = 21
        MAX_TAGS = 12
        MAX_NAME_BYTES = 200
        MAX_VALUE_BYTES = 2048
        # Links from traces use the id of the root span.
        OWN_RULES = {
          Labels::STATE => { key: "state" },
          Labels::ENDPOINT => { key: "span_name" }, Labels::ALLOCATION_CLASS => { key: "allocation_class" },
          Labels::ROOT_SPAN_ID => { key: "span_id", numbers: :hex }
        }.freeze
        # These labels are not sent, because each of their many values would make a new series.
        DROPPED = [Labels::THREAD_ID, Labels::THREAD_NAME, Labels::PID, Labels::RACTOR_ID, Labels::SPAN_ID,
                   Labels::END_TIMESTAMP, Labels::GC_DURATION, Labels::GC_REASON, Labels::GC_TYPE,
                   Labels::REQUEST_DURATION, Labels::SLOW_REQUEST, Labels::STATEMENT, Labels::REPEATS,
                   Labels::REQUEST_FAILED, Labels::REQUEST_START, Labels::UNFINISHED].freeze
        # The server stores trace_id and span_id with the samples, so they make no new series.
        TRACE_RULES = { Labels::TRACE_ID => { key: "trace_id" } }.freeze
        RESERVED = ["service_name", "profile_id", "pyroscope_spy", *OWN_RULES.values.map { |rule| rule[:key] }].freeze

        def initialize(service, tags)
          @service = Text.clean(service || Text.program_name, %r{[^\w./-]}, MAX_NAME_BYTES)
          raise ArgumentError, "service must not be empty" if @service.empty?

          @tags = Text.tags(tags).to_h { |key, value| [label_name(key), Text.clean(value, /[,{}=[:cntrl:]]/, 1024)] }
          raise ArgumentError, "tags must be at most #{MAX_TAGS}, not #{@tags.size}" if @tags.size > MAX_TAGS
          raise ArgumentError, "tags must not be named #{RESERVED.join(", ")}" if @tags.keys.intersect?(RESERVED)
        end

        # Without __delta__, the server would take a window's allocations for a running total.
        def labels(name)
          { "__name__" => name, "__delta__" => "false", "service_name" => @service, "pyroscope_spy" => "profiler",
            **tags }
        end

        # Processes share their series, and the server keeps only one profile for each series and millisecond. Forked
        # workers start their windows together, so each adds up to 10 s to its start time. Multiplying by the golden
        # ratio spreads neighbouring pids far apart.
        def offset_ns = Real.pid * 6181 % 10_000 * 1_000_000

        # Returns the label rules for a Projection.
        def label_rules(profile)
          keys = Projection.label_keys(profile) - DROPPED
          own = OWN_RULES.merge(TRACE_RULES.slice(*keys))
          rules = own.merge(user_rules(keys - own.keys, own.values.map { |rule| rule[:key] }))
          rules.transform_values do |rule|
            { key: rule[:key].to_s, numbers: rule[:numbers] || :decimal, max_bytes: MAX_VALUE_BYTES }
          end
        end

        private

        def tags = @tags.reject { |_, value| value.empty? }

        def user_rules(keys, own_names)
          taken = [*RESERVED, *tags.keys, *own_names]
          room = MAX_LABELS - tags.size - OWN_RULES.size
          kept = keys.sort.reject { |key| taken.include?(label_name(key)) }.uniq { |key| label_name(key) }.take(room)
          if kept.size < keys.size
            Log.once(:pyroscope_labels, "these labels are not sent to Pyroscope, as there are too many or their " \
                                        "names are taken: #{(keys - kept).take(10).inspect}")
          end
          kept.to_h { |key| [key, { key: label_name(key) }] }
        end

        # The server reserves names that begin with two underscores.
        def label_name(key) = Text.clean(key, /\W/, MAX_NAME_BYTES).sub(/\A(_+|(?=\d)|\z)/, "_")
      end
    end
  end
end
