# frozen_string_literal: true

require_relative "scope"
require_relative "topics/boot_time"
require_relative "topics/code"
require_relative "topics/delays"
require_relative "topics/endpoints"
require_relative "topics/failures"
require_relative "topics/memory"
require_relative "topics/retention"
require_relative "topics/runtime"
require_relative "topics/slowest"
require_relative "topics/statements"
require_relative "topics/suite"

module Profiler
  module Report
    # The first screen of the text report, of `--json` and of the viewer. It says what is slow, in which request, and on
    # which line of the application, by ranking the notes and sections of its topics. docs/cli.md lists the JSON keys.
    class Overview
      # Among equal weights, the earlier topic comes first.
      TOPICS = [
        Topics::Retention,
        Topics::Failures,
        Topics::Code,
        Topics::Delays,
        Topics::Endpoints,
        Topics::Slowest,
        Topics::Memory,
        Topics::Statements,
        Topics::Suite,
        Topics::Runtime,
        Topics::BootTime
      ].freeze
      BRIEF_ROWS = 5

      attr_reader :scope, :limit, :metrics

      # `idle: true` includes idle waits, and `boot: true` includes a server's boot. `metrics` names the sample types
      # that the user asked for. `topics` adds topics that need more than the profile: each is called with this
      # overview, and returns a Topic.
      def initialize(scope, limit: 20, idle: false, boot: false, metrics: [], topics: [])
        @scope = scope
        @limit = limit
        @with_idle = idle
        @with_boot = boot
        @metrics = metrics.empty? ? [] : Metric.main(scope.profile, metrics)
        @makers = topics
        @topics = TOPICS.map { |topic| topic.new(self) } + topics.map { |topic| topic.call(self) }
      end

      def all = scope.all
      def application = scope.application
      def idle = scope.idle
      def busy = @busy ||= all - (folds_idle? ? idle.selection : all.none) - (folds_boot? ? scope.boot : all.none)
      def folds_idle? = !@with_idle && !idle.selection.empty?
      def folds_boot? = !@with_boot && !scope.boot.empty?

      # Returns the number of rows for a table in which only the first few matter.
      def brief = (limit / 4).clamp([BRIEF_ROWS, limit].min.to_i, limit)

      # Returns the threads' time without their idle waits. Fibers' waits are left out, because they overlap.
      def busy_ns
        @busy_ns ||= busy.where(Labels::STATE) { _1[Labels::STATE] != States::FIBER_WAIT }
                         .totals[Metric.clock(all.profile)]
      end

      # Notes describe the whole profile, so no filter or option changes them.
      def notes
        @notes ||= if scope.filtered? || @with_idle || @with_boot
                     Overview.new(scope.whole, limit:, topics: @makers).notes
                   else
                     ranked(@topics.flat_map(&:notes)).map(&:text)
                   end
      end

      def sections = @sections ||= ranked(@topics.flat_map(&:sections).reject { |section| section.entries.empty? })

      def to_h
        @topics.map(&:to_h).reduce({ notes:, idle: (idle.to_h unless idle.selection.empty?) }, :merge)
      end

      private

      def ranked(items) = items.sort_by.with_index { |item, at| [-item.weight, at] }
    end
  end
end
