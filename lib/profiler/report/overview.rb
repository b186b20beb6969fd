# frozen_string_literal: true

require_relative "idle"
require_relative "topics/code"
require_relative "topics/endpoints"
require_relative "topics/memory"
require_relative "topics/runtime"
require_relative "topics/statements"
require_relative "topics/suite"

module Profiler
  module Report
    # What is slow, in which request, and on which line of the application: the first screen of the text report, of
    # `--json` and of the viewer. It ranks what its topics have to say. docs/cli.md lists the keys of the data.
    class Overview
      # Among equal weights, the earlier topic comes first.
      TOPICS = [
        Topics::Code,
        Topics::Endpoints,
        Topics::Memory,
        Topics::Statements,
        Topics::Suite,
        Topics::Runtime
      ].freeze
      BRIEF_ROWS = 5

      attr_reader :all, :application, :idle, :limit, :metrics

      # `idle: true` counts idle waits like any others. `metrics` names the sample types that were asked for.
      # `topics` are those that need more than the profile: each is called with this overview, and gives a Topic.
      def initialize(profile, limit: 20, idle: false, metrics: [], topics: [])
        @all = Selection.of(profile)
        @limit = limit
        @with_idle = idle
        @metrics = metrics.empty? ? [] : Metric.main(profile, metrics)
        @application = Application.new(all)
        @idle = Idle.new(all, application)
        @topics = TOPICS.map { |topic| topic.new(self) } + topics.map { |topic| topic.call(self) }
      end

      def busy = @busy ||= @with_idle ? all : all - idle.selection
      def idle?(sample) = idle.include?(sample)
      def folds_idle? = !@with_idle && !idle.selection.empty?

      # The number of rows in a table whose first few are the answer.
      def brief = (limit / 4).clamp([BRIEF_ROWS, limit].min.to_i, limit)

      # The threads' time without their idle waits. Fibers' waits overlap, so they are no part of it.
      def busy_ns
        @busy_ns ||= busy.where(Labels::STATE) { _1[Labels::STATE] != States::FIBER_WAIT }
                         .totals[Metric.clock(all.profile)]
      end

      def notes = @notes ||= ranked(@topics.flat_map(&:notes)).map(&:text)
      def sections = @sections ||= ranked(@topics.flat_map(&:sections).reject { |section| section.entries.empty? })

      def to_h
        @topics.map(&:to_h).reduce({ notes:, idle: (idle.to_h unless idle.selection.empty?) }, :merge)
      end

      private

      def ranked(items) = items.sort_by.with_index { |item, at| [-item.weight, at] }
    end
  end
end
