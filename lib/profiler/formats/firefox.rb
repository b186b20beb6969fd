# frozen_string_literal: true

require_relative "budget"
require_relative "firefox/categories"
require_relative "firefox/markers"
require_relative "firefox/samples"
require_relative "firefox/scale"
require_relative "firefox/stacks"
require_relative "json"
require_relative "track"

module Profiler
  module Formats
    # The Firefox Profiler's processed format, version 48, which newer releases upgrade as they load it.
    class Firefox
      BYTES_PER_THREAD = 1500
      # The viewer draws every visible track, and thousands would freeze it.
      VISIBLE_PER_MEASURE = 50
      NONE = Array.new(0).freeze
      EMPTY_TABLES = {
        resourceTable: { length: 0, lib: NONE, name: NONE, host: NONE, type: NONE },
        nativeSymbols: { length: 0, libIndex: NONE, address: NONE, name: NONE, functionSize: NONE }
      }.freeze

      def initialize(profile)
        @profile = profile
        @scale = Scale.new(profile)
        @budget = Budget.new
      end

      def render
        threads = Track.of(@profile).flat_map { |track| threads_of(track) }
        threads << thread(Track.new(nil, nil, [], []), "no samples", [], []) if threads.empty?
        threads.each_with_index { |thread, index| thread[:tid] = index + 1 } # must be unique across processes
        threads.uniq { |thread| thread[:pid] }.each { |thread| thread[:isMainThread] = true }
        Json.generate({ meta: meta.merge(initialVisibleThreads: visible(threads)), libs: NONE, threads: })
      end

      private

      def meta
        { version: 28, preprocessedProfileVersion: 48, processType: 0, stackwalk: 1, symbolicated: true,
          product: @profile.timeline? ? "Ruby" : "Ruby (no timeline: samples are not in time order)",
          interval: @scale.ms(@scale.interval_ns), startTime: @scale.ms(@scale.start_ns),
          categories: Categories::LIST, markerSchema: Markers::SCHEMA,
          sampleUnits: { time: "ms", eventDelay: "ms", threadCPUDelta: "ns" } }
      end

      # Left to itself, the viewer hides the threads that mostly wait.
      def visible(threads)
        %i[threadCPUDelta weight].flat_map do |measure|
          totals = threads.map { |thread| thread.dig(:samples, measure)&.sum || 0 }
          totals.each_index.min_by(VISIBLE_PER_MEASURE) { |index| [-totals.fetch(index), index] }
        end.uniq.sort
      end

      # Samples taken after the timeline filled up have no timestamp. They get their own track, with made-up times.
      def threads_of(track)
        timed = track.timed_samples.select { |sample, _end_ns| @scale.counts?(sample) }
        untimed = @scale.end_to_end(track.untimed_samples.select { |sample| @scale.counts?(sample) })
        threads = [] # : Array[json]
        threads << thread(track, track.name, timed, track.gc_events) if timed.any? || track.gc_events.any?
        threads << thread(track, untimed_name(track), untimed, nil) if untimed.any?
        threads + fiber_threads_of(track)
      end

      def fiber_threads_of(track)
        waits = Track.summed(track.fiber_waits, @scale.type).select { |sample| @scale.counts?(sample) }
        return [] if waits.empty?

        [thread(track, "#{track.name} (fibers' waits, summed)", @scale.squeezed(waits, @profile.duration_ns), nil)]
      end

      def untimed_name(track) = @profile.timeline? ? "#{track.name} (not in time order)" : track.name

      # Without `gc_events` the times are made up, so there are no markers.
      def thread(track, name, samples, gc_events)
        @budget.spend(BYTES_PER_THREAD + track.pid.to_s.bytesize)
        stacks = Stacks.new(@budget)
        markers = Markers.new(@scale, stacks, @budget)
        markers.add(samples, gc_events) if gc_events
        { name:, pid: (track.pid || 0).to_s, isMainThread: false, processType: "default", processStartupTime: 0,
          processShutdownTime: nil, registerTime: 0, unregisterTime: nil, pausedRanges: [], markers: markers.table,
          samples: Samples.new(@scale, stacks).table(samples), **stacks.tables, **EMPTY_TABLES }
      end
    end
  end
end
