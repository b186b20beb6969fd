# frozen_string_literal: true

require_relative "section"

module Profiler
  module Report
    # A subject of the first screen, such as requests or tests. It gives data for `--json`, and the sentences and tables
    # that the text report and the viewer show. Overview::TOPICS lists those that need only the profile.
    #
    # Notes and sections are ranked by weight. That is the share of the run that they explain, from 0 to 1, or one of
    # the constants below for what is not a matter of time.
    class Topic
      Note = Struct.new(:text, :weight)

      # The numbers that follow cannot be taken as they stand.
      CAVEAT = 4.0
      # A process died or hangs.
      FAILURE = 3.0
      # A fault that is worth fixing however long it took here, such as a leak or an N+1.
      FAULT = 2.0

      def initialize(overview)
        @overview = overview
      end

      def to_h = {}
      def notes = []
      def sections = []

      private

      attr_reader :overview

      def all = overview.all
      def busy = overview.busy
      def application = overview.application
      def limit = overview.limit
      def clock = Metric.clock(all.profile)

      # The weight of this much time.
      def share_of_run(time_ns) = time_ns.fdiv([overview.busy_ns, time_ns, 1].max)

      # A link to the flame graph of the samples that `choice` gives for an entry.
      def flame_link(choice) = ->(entry) { { view: "flame", **choice.call(entry) } }

      # The costliest of an entry's `lines`, and the call that takes nearly all of that.
      def cause_columns(choice)
        link = ->(entry) { entry[:lines].first&.then { |line| Column.source_link(line, choice.call(entry)) } }
        place = Column.text("Mostly at", link:) do |entry|
          entry[:lines].first&.then { |line| "#{Caption.line(line)} (#{Units.duration(line[:value])})" }
        end
        [place, Column.text("In", optional: true) { |entry| main_call(entry[:lines].first) }]
      end

      def main_call(line)
        return unless line

        name, value = inside(line)
        name if value.to_i >= 0.9 * line[:value]
      end

      # What a line mostly waits for or calls, and its value there.
      def inside(line) = line[:wait] ? line.values_at(:wait, :wait_value) : line.values_at(:call, :call_value)
    end
  end
end
