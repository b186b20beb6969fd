# frozen_string_literal: true

require_relative "units"

module Profiler
  module Report
    # One sample type of a profile, as a column of a report.
    class Metric
      TITLES = { cpu: "CPU", wall: "Wall", samples: "Samples", alloc_objects: "Allocations", alloc_space: "Allocated",
                 inuse_objects: "Live objects", inuse_space: "Live size", fiber_wait: "Fiber wait",
                 peak_space: "At the peak", rss_growth: "RSS growth",
                 requests: "Requests", queries: "Queries", queue_time: "Queued", delay: "Delay",
                 retained_space: "Retained", retained_objects: "Retained objects" }.freeze
      ALLOCATIONS = %i[alloc_objects alloc_space].freeze
      HEAP = %i[inuse_space inuse_objects].freeze
      GROWTH = %i[rss_growth peak_space].freeze

      class << self
        def all(profile) = profile.sample_types.map { |type| new(type.name, type.unit) }

        # Leaves out the counts of requests and queries, which have tables of their own.
        def measured(profile)
          counted = Documents.contents(profile).counted
          all(profile).reject { |metric| counted.include?(metric.name) }
        end

        # Returns the sample type that says how long something took.
        def clock(profile) = profile.totals.key?(:wall) ? :wall : :cpu

        # Returns a report's main metrics: those in `names`, or else time and whatever another profiler measured. Our
        # delay is left out because it has a table of its own, but in a mutex profile from Go, delay is the main metric.
        def main(profile, names = [])
          return names.map { |name| find(all(profile), name) } unless names.empty?

          timed = profile.totals.keys.intersect?(%i[cpu wall])
          metrics = measured(profile).reject { |metric| metric.name == :samples || (metric.name == :delay && timed) }
          [metrics.reject(&:memory?), metrics].find(&:any?) || all(profile)
        end

        private

        def find(metrics, name)
          metrics.find { |metric| metric.name == name } ||
            raise(Error, "the profile has no metric #{name}; it has #{metrics.map(&:name).join(", ")}")
        end
      end

      attr_reader :name, :unit

      def initialize(name, unit)
        @name = name
        @unit = unit
      end

      def title = TITLES.fetch(name) { name.to_s }
      def memory? = (ALLOCATIONS + HEAP + GROWTH).include?(name)
      def show(value) = Units.amount(value, unit)
    end
  end
end
