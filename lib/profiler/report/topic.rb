# frozen_string_literal: true

require_relative "section"
require_relative "split"

module Profiler
  module Report
    # A subject of the first screen, such as requests or tests. It supplies data for `--json`, and the sentences and
    # tables that the text report and the viewer show. Overview::TOPICS lists the topics that need only the profile.
    #
    # Notes and sections are ranked by weight. That is the share of the run that they explain, from 0 to 1, or one of
    # the constants below if their importance does not depend on time.
    class Topic
      Note = Struct.new(:text, :weight)

      # The weight of a warning that the numbers may mislead.
      CAVEAT = 4.0
      # The weight of a process that died or hangs.
      FAILURE = 3.0
      # The weight of a fault that is worth fixing however little time it took, such as a leak or an N+1.
      FAULT = 2.0
      # A part that stays below this share in every row has an optional column, which is dropped if the
      # table is too wide.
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

      # Adds the gem's name to a title, if a gem stands in for the application.
      def for_gem(title) = application.gem ? "#{title} (the gem #{application.gem})" : title

      # Returns the weight of this much time.
      def share_of_run(time_ns) = time_ns.fdiv([overview.busy_ns, time_ns, 1].max)

      # Returns a lambda that links an entry to the flame graph. `choice` returns the entry's metric and filters.
      def flame_link(choice) = ->(entry) { { view: "flame", **choice.call(entry) } }

      # Returns two columns: the line that has most of an entry's time, and the call that takes nearly all of that
      # line's time. The block returns the entry's time.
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

      # Returns a column for each part of the Split in `entry[key]`. Its bar shows a share of `entry[whole]`.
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

      # Returns what a line mostly waits for or calls, and the value spent there.
      def inside(line) = line[:wait] ? line.values_at(:wait, :wait_value) : line.values_at(:call, :call_value)
    end
  end
end
