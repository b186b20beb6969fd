# frozen_string_literal: true

require_relative "fiber_waits"
require_relative "first_screen"
require_relative "method_tables"
require_relative "overview"
require_relative "thread_table"

module Profiler
  module Report
    # The text report: the answer first, and then the tables behind it.
    class Summary
      BRIEF_ROWS = 5

      # `idle: true` keeps idle waits in the tables. `growth` is a HeapGrowth, where several windows were read.
      def initialize(profile, metrics: [], limit: 20, by: nil, idle: false, growth: nil)
        @profile = profile
        @chosen = metrics.any?
        @limit = limit
        @growth = growth
        @overview = Overview.new(profile, limit:, idle: idle || by == "thread")
        @analysis = Analysis.new(@chosen ? @overview.busy : FiberWaits.apart(@overview.busy), metrics:, limit:, by:)
      end

      def render(style = Style.new)
        @style = style
        Table.join(empty? ? [[headline], ["No samples."]] : [[headline, *notes, idle_line].compact, *body])
      end

      private

      def empty? = @overview.all.having(*Metric.measured(@profile).map(&:name)).empty?
      def brief = (@limit / 4).clamp([BRIEF_ROWS, @limit].min.to_i, @limit)
      def data = @data ||= @overview.to_h(slowest: brief)

      def body
        tables = MethodTables.new(@analysis, @style)
        [*(@analysis.by ? tables.groups : first_screen + tables.whole), threads]
      end

      def first_screen
        screen = FirstScreen.new(data, @style, brief)
        lines = @chosen ? asked_for(screen) : screen.application(@profile.duration_ns)
        [*lines, *screen.work, @growth&.section(@style, brief)]
      end

      def asked_for(screen)
        @analysis.metrics.map { |metric| screen.lines(metric.title, metric, @overview.lines(metric.name)) }
      end

      def headline
        metrics = @analysis.metrics + @analysis.metrics_among(Metric::ALLOCATIONS + Metric::HEAP)
        totals = metrics.uniq(&:name).map { |metric| "#{metric.title} #{metric.show(total(metric))}" }
        notes = [*extent, *@profile.period_ns&.nonzero?&.then { |period| "#{Units.duration(period)} interval" }]
        "#{@style.heading(totals.join("   "))}   #{@style.note(notes.join(", "))}".strip
      end

      # With the idle time, so that wall time is that of the threads' clocks.
      def total(metric)
        fibers_ns = @chosen ? 0 : @profile.threads.sum { |thread| thread.fiber_wait_ns.to_i }
        return fibers_ns if metric.name == FiberWaits::TYPE

        @profile.totals.fetch(metric.name) - (metric.name == :wall ? fibers_ns : 0)
      end

      def extent
        processes = @profile.threads.map(&:pid).uniq.size
        threads = @profile.threads.count { |thread| thread.id != 0 } # 0 stands for the threads that Ruby does not know.
        samples = @profile.totals[:samples]
        [("#{Units.duration(@profile.duration_ns)} recorded" if @profile.duration_ns.positive?),
         (Units.plural(samples, "sample") if samples),
         (Units.plural(threads, "thread") if threads.positive?),
         ("#{Units.count(processes)} processes" if processes > 1)].compact
      end

      def notes
        [*@analysis.too_few_samples, *data[:notes], *@growth&.note].map { @style.paint(Style.escape(_1), :yellow) }
      end

      def idle_line
        return unless @overview.folds_idle?

        idle = data[:idle]
        threads = "#{Units.duration(idle[:wall_ns])} in #{Units.plural(idle[:threads], "thread")}"
        fibers = Units.plural([idle[:fibers], 1].max, "fiber")
        parts = [(threads if idle[:threads].positive?), (fibers if idle[:fiber_wait_ns].positive?)]
        @style.note("Left out as waiting for work: #{parts.compact.join(", and ")}. --idle shows that too.")
      end

      def threads
        timed = @profile.threads.select { |thread| thread.cpu_ns || thread.wall_ns }
        return if timed.empty?

        table = ThreadTable.new(timed, (@overview.idle if @overview.folds_idle?))
        [@style.heading("Threads (CPU without GC)"), *table.lines(@style, @limit)]
      end
    end
  end
end
