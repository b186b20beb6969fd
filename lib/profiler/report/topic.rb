# frozen_string_literal: true

require_relative "section"
require_relative "split"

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
      # A part that is never more than this of a request is the first to give up its column.
      SMALL_PART = 0.1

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

      # The title of a table of the application's lines.
      def for_gem(title) = application.gem ? "#{title} (the gem #{application.gem})" : title

      # The weight of this much time.
      def share_of_run(time_ns) = time_ns.fdiv([overview.busy_ns, time_ns, 1].max)

      # A link to the flame graph of the samples that `choice` gives for an entry.
      def flame_link(choice) = ->(entry) { { view: "flame", **choice.call(entry) } }

      # The line that has most of an entry's time, which the block gives, and the call that takes nearly all of that.
      def cause_columns(choice)
        cause = ->(entry) { entry[:lines].first&.then { |line| line if 2 * line[:value] >= yield(entry) } }
        link = ->(entry) { cause.call(entry)&.then { |line| Column.source_link(line, choice.call(entry)) } }
        place = Column.text("Mostly at", link:) do |entry|
          cause.call(entry)&.then { |line| "#{Caption.line(line)} (#{Units.duration(line[:value])})" }
        end
        [place, Column.text("In", optional: true) { |entry| main_call(cause.call(entry)) }]
      end

      def main_call(line)
        return unless line

        name, value = inside(line)
        name if value.to_i >= 0.9 * line[:value]
      end

      # A column for each part of the split that entries have under `key`. Its bar is a share of their `whole`.
      def part_columns(entries, key, whole)
        Split::TITLES.filter_map do |part, title|
          share = ->(entry) { entry[key][part].to_i.fdiv([entry[whole], 1].max) }
          largest = entries.map(&share).max.to_f
          next unless largest.positive?

          Column.new(title, :number, optional: largest < SMALL_PART) do |entry|
            time_ns = entry[key][part].to_i
            time_ns.zero? ? Column::NOTHING : Column::Cell.new(Units.duration(time_ns), nil, share.call(entry))
          end
        end
      end

      # What a line mostly waits for or calls, and its value there.
      def inside(line) = line[:wait] ? line.values_at(:wait, :wait_value) : line.values_at(:call, :call_value)
    end
  end
end
