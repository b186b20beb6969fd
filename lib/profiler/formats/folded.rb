# frozen_string_literal: true

require_relative "budget"
require_relative "track"

module Profiler
  module Formats
    # "root;child;leaf 42": one line for each stack, with the profile's default sample type.
    class Folded
      def initialize(profile)
        @profile = profile
        @names = {}
        @names.compare_by_identity
      end

      def render
        totals = Hash.new(0) # : Hash[String, Integer]
        stacks.each { |frames, value| totals[fold(frames)] += value }
        totals.filter_map { |stack, value| "#{stack} #{value}\n" if value.positive? }.sort.join.encode(Encoding::UTF_8)
      end

      private

      def stacks
        type = @profile.default_sample_type
        totals = Hash.new(0).compare_by_identity # : Hash[Array[Profile::Frame], Integer]
        @profile.samples.each { |sample| totals[sample.frames] += sample.values.fetch(type) }
        totals.delete_if { |_frames, value| value.zero? }
        budget = Budget.new
        totals.each_key { |frames| budget.spend(frames.sum { |frame| frame.name.bytesize + 1 }) }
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
