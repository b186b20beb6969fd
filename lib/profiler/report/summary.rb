# frozen_string_literal: true

require_relative "fiber_waits"
require_relative "first_screen"
require_relative "method_tables"
require_relative "overview"
require_relative "remarks"
require_relative "retained/summary"
require_relative "thread_table"

module Profiler
  module Report
    # The text report: the answer first, and then the tables behind it.
    class Summary
      # The other options are those of Overview.
      def initialize(profile, filter: nil, metrics: [], limit: 20, by: nil, idle: false, **options)
        @scope = Scope.of(profile, filter)
        @profile = @scope.profile
        @chosen = metrics.any?
        @limit = limit
        @overview = Overview.new(@scope, limit:, idle: idle || by == "thread", metrics:, **options)
        busy = @chosen ? @overview.busy : FiberWaits.apart(@overview.busy)
        @analysis = Analysis.new(@scope, busy, metrics:, limit:, by:)
      end

      def render(style = Style.new)
        return Retained::Summary.new(@overview).render(style) if Retained::Summary.serves?(@profile, @analysis.by)

        @style = style
        notes = @overview.notes - failures
        return Table.join([opening + warnings(notes), ["No samples."]]) if empty?

        top = top_lines(notes)
        Table.join([top, *body(top.size), threads])
      end

      private

      def opening = warnings(failures) + headline
      def top_lines(notes) = opening + warnings([@analysis.too_few_samples, *notes].compact) + remarks
      def failures = Topics::Failures.new(@overview).notes.map(&:text)
      def empty? = @overview.all.having(*Metric.measured(@profile).map(&:name)).empty?

      def body(taken)
        tables = MethodTables.new(@analysis, @style)
        return tables.groups if @analysis.by

        screen = FirstScreen.new(@overview.sections, @overview.brief, taken:)
        screen.lines(@style) + tables.whole + screen.overflow(@style)
      end

      def totals
        metrics = @analysis.metrics + @analysis.metrics_among(Metric::ALLOCATIONS + Metric::HEAP)
        metrics.uniq(&:name).map { |metric| "#{metric.title} #{metric.show(total(metric))}" }
      end

      def headline
        left = totals.join("   ")
        right = [*extent, *@profile.period_ns&.nonzero?&.then { "#{Units.duration(_1)} interval" }].join(", ")
        return ["#{@style.heading(left)}   #{@style.note(right)}".strip] if left.size + right.size + 3 <= @style.width

        @style.paragraph(left, :bold) + @style.paragraph(right, :dim)
      end

      # Includes idle time, so that wall time agrees with the threads' clocks.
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

      def warnings(notes) = notes.flat_map { |note| @style.paragraph(note, :yellow) }

      def remarks = Remarks.new(@overview).to_a(options: true).flat_map { |remark| @style.paragraph(remark, :dim) }

      def threads
        timed = @profile.threads.select { |thread| thread.cpu_ns || thread.wall_ns }
        return if timed.empty?

        table = ThreadTable.new(timed, (@overview.idle if @overview.folds_idle?))
        [@style.heading("Threads (CPU without GC#{"; only what passes the filters" if @scope.filtered?})"),
         *table.lines(@style, @limit)]
      end
    end
  end
end
