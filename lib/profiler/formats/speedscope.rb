# frozen_string_literal: true

require_relative "../version"
require_relative "budget"
require_relative "json"
require_relative "track"

module Profiler
  module Formats
    # speedscope's own JSON: one view for each sample type and thread, the default type first. Fibers' waits
    # have views of their own, so that a thread's add up to its time.
    class Speedscope
      SCHEMA = "https://www.speedscope.app/file-format-schema.json"
      UNITS = %w[bytes seconds milliseconds microseconds nanoseconds].freeze
      BYTES_PER_INDEX = 8

      def initialize(profile)
        @profile = profile
        @budget = Budget.new
        @methods = {}
        @indexes = Hash.new { |known, frame| known[frame] = index(frame.name, frame.file, frame.first_line) }
        @stacks = Hash.new { |known, frames| known[frames] = stack(frames) }
        [@indexes, @stacks].each(&:compare_by_identity)
      end

      def render
        tracks = Track.of(@profile)
        views = thread_views(tracks) + fiber_views(tracks)
        views << sampled("no samples", "none", [], []) if views.empty?
        frames = @methods.keys.map { |name, file, line| file.empty? ? { name: } : { name:, file:, line: } }
        Json.generate({ "$schema": SCHEMA, exporter: "profiler@#{VERSION}", activeProfileIndex: 0,
                        shared: { frames: }, profiles: views })
      end

      private

      def sample_types = @profile.sample_types.partition { |type| type.name == @profile.default_sample_type }.flatten

      def thread_views(tracks)
        groups = groups(tracks) { |track| track.timed_samples.map(&:first) + track.untimed_samples }
        sample_types.product(groups).filter_map { |type, (name, samples)| view(type, "#{type.name}: #{name}", samples) }
      end

      def fiber_views(tracks)
        wall = sample_types.find { |type| type.name == :wall } or return []
        groups(tracks.select { |track| track.fiber_waits.any? }, &:fiber_waits).filter_map do |name, waits|
          view(wall, "#{States::FIBER_WAIT}: #{name}", Track.summed(waits, :wall))
        end
      end

      def groups(tracks)
        threads = tracks.map do |track|
          [track.pid ? "#{track.name} (pid #{track.pid})" : track.name, yield(track)] # : group
        end
        threads.size > 1 ? [["all threads", threads.flat_map(&:last)], *threads] : threads
      end

      def view(type, title, samples)
        counted = samples.select { |sample| sample.values.fetch(type.name).positive? }
        return if counted.empty?

        @budget.spend(title.bytesize)
        weights = counted.map { |sample| sample.values.fetch(type.name) }
        sampled(title, UNITS.include?(type.unit) ? type.unit : "none", stacks_of(counted), weights)
      end

      def stacks_of(samples)
        @budget.spend(samples.sum { |sample| sample.frames.size + 1 } * BYTES_PER_INDEX)
        samples.map { |sample| @stacks[sample.frames] }
      end

      def sampled(name, unit, samples, weights)
        { type: "sampled", name:, unit:, startValue: 0, endValue: weights.sum, samples:, weights: }
      end

      def stack(frames)
        frames.empty? ? [index(Track::NO_STACK, "", 0)] : frames.map { |frame| @indexes[frame] }.reverse!
      end

      # Lines of one method share a frame, or the flame graph would split at each of them.
      def index(name, file, first_line)
        @budget.spend(name.bytesize + file.bytesize)
        @methods[[name, file, first_line]] ||= @methods.size
      end
    end
  end
end
