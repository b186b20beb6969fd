# frozen_string_literal: true

require_relative "../profile/labels"
require_relative "budget"
require_relative "track"

module Profiler
  module Formats
    # "root;child;leaf 42": one line for each stack, with the profile's default sample type.
    class Folded
      # Fibers' waits overlap their threads' time, so they have a root of their own.
      FIBER_ROOT = "(#{States::FIBER_WAIT});".freeze

      def initialize(profile)
        @profile = profile
        @budget = Budget.new
        @names = {}
        @names.compare_by_identity
      end

      def render
        totals = Hash.new(0) # : Hash[String, Integer]
        waits, others = @profile.samples.partition { |sample| sample.labels[Labels::STATE] == States::FIBER_WAIT }
        { "" => stacks(others), FIBER_ROOT => stacks(waits) }.each do |root, values|
          values.each { |frames, value| totals[root + fold(frames)] += value }
        end
        totals.filter_map { |stack, value| "#{stack} #{value}\n" if value.positive? }.sort.join.encode(Encoding::UTF_8)
      end

      private

      def stacks(samples)
        type = @profile.default_sample_type
        totals = Hash.new(0).compare_by_identity # : Hash[Array[Profile::Frame], Integer]
        samples.each { |sample| totals[sample.frames] += sample.values.fetch(type) }
        totals.delete_if { |_frames, value| value.zero? }
        totals.each_key { |frames| @budget.spend(frames.sum { |frame| frame.name.bytesize + 1 }) }
      end

      def fold(frames)
        return Track::NO_STACK if frames.empty?

        frames.map { |frame| @names[frame] ||= escape(frame.name) }.reverse!.join(";")
      end

      # The format has no quoting. flamegraph.pl also reads a trailing number as a count, and "_[k]" as a colour.
      def escape(name)
        name.tr(";", ":").gsub(/[[:cntrl:]\u2028\u2029]/, " ")
            .sub(/ (?=[\d.]++ *+\z)/, "_").sub(/_\[([kwij])\]\z/, '_(\1)')
      end
    end
  end
end
