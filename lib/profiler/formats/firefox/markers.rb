# frozen_string_literal: true

require_relative "categories"

module Profiler
  module Formats
    class Firefox
      # One thread's collections and waits for the GVL, as intervals.
      class Markers
        INTERVAL = 1
        NONE = Array.new(0).freeze
        DISPLAY = %w[marker-chart marker-table timeline-overview].freeze
        SCHEMA = [
          { name: "RubyGC", display: DISPLAY, tableLabel: "{marker.data.reason}",
            data: [{ key: "reason", label: "Reason", format: "string" }] },
          { name: "RubyGVL", display: DISPLAY, data: NONE }
        ].freeze

        def initialize(scale, stacks, budget)
          @scale = scale
          @stacks = stacks
          @budget = budget
          @rows = []
        end

        def add(samples, gc_events)
          gc_events.each do |event|
            @budget.spend(event.reason.to_s.bytesize)
            interval(event.major? ? "Major GC" : "Minor GC", Categories::GC, event.end_timestamp_ns, event.duration_ns,
                     { type: "RubyGC", reason: event.reason.to_s })
          end
          samples.each do |sample, end_ns|
            next unless Categories.of_state(sample) == Categories::GVL

            interval("Waiting for GVL", Categories::GVL, end_ns, @scale.length_ns(sample), { type: "RubyGVL" })
          end
        end

        def table
          rows = @rows.sort_by { |start_ms, _row| start_ms }.map { |_start_ms, row| row }
          columns = %i[name startTime endTime phase category data].to_h { |key| [key, rows.map { |row| row[key] }] }
          { length: rows.size, **columns }
        end

        private

        def interval(name, category, end_ns, length_ns, data)
          start_ms = @scale.time(end_ns - length_ns)
          @rows << [start_ms, { name: @stacks.string(name), startTime: start_ms, endTime: @scale.time(end_ns),
                                phase: INTERVAL, category:, data: }]
        end
      end
    end
  end
end
