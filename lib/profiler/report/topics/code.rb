# frozen_string_literal: true

require_relative "../topic"

module Profiler
  module Report
    module Topics
      # The application's costliest lines.
      class Code < Topic
        # A line with a smaller share is not shown.
        LEAST_SHARE = 0.005
        # A wait that is this small compared with the CPU time is not shown, whatever its share of the waits.
        LEAST_WAIT_PER_CPU = 0.005
        # Allocations are recorded only on request, so the reader is likely to want them.
        ALLOCATIONS_WEIGHT = 0.5
        # Waits weigh less in a CPU-bound run, because something else was running during each of them.
        WAITS_BESIDE_CPU = 0.25
        MOSTLY = 0.5

        def to_h = { application: lines, application_gem: application.gem }

        def sections
          return overview.metrics.map { |metric| asked_for(metric) } if overview.metrics.any?

          [computing, waiting, fibers, allocations]
        end

        private

        def lines
          @lines ||= { cpu: cpu_lines, waiting: waiting_lines,
                       fiber_waiting: costliest(:wall, in_states(States::FIBER_WAIT)),
                       allocations: costliest(:alloc_objects) }
        end

        def costliest(type, selection = busy) = application.lines(selection, type, limit).fetch(true, [])
        def cpu? = all.profile.sample_types.include?(Profile::SampleType.new(:cpu, "nanoseconds"))
        def cpu_lines = cpu? ? costliest(:cpu) : costliest(:wall, in_states(States::RUNNING, States::GC))
        def in_states(*states) = busy.where(Labels::STATE) { |labels| states.include?(labels[Labels::STATE].to_s) }
        def waits_in(state) = { metric: :wall, filters: [[Labels::STATE, state]] }
        def sum(entries) = entries.sum { |line| line[:value] }

        def waiting_lines
          least_ns = LEAST_WAIT_PER_CPU * all.profile.totals.fetch(:cpu, 0)
          costliest(:wall, in_states(States::BLOCKED)).select { |line| line[:value] >= least_ns }
        end

        def asked_for(metric)
          section(metric.name, metric.title, costliest(metric.name), metric, { metric: metric.name }, weight: FAULT)
        end

        # The weight includes waits for the GVL or for a core, because they are part of the cost of computing.
        def computing
          entries = lines.fetch(:cpu)
          run_share = overview.scope.cpu_bound? ? 1.0 : 1.0 - share_of_run(in_states(States::BLOCKED).totals[:wall])
          section(:cpu, "CPU time", entries, Metric.new(:cpu, "nanoseconds"), { metric: cpu? ? :cpu : :wall },
                  weight: run_share * sum(entries).fdiv([entries.dig(0, :total).to_i, 1].max))
        end

        def waiting
          entries = lines.fetch(:waiting)
          weight = share_of_run(sum(entries)) * (overview.scope.cpu_bound? ? WAITS_BESIDE_CPU : 1)
          section(:waiting, "waiting", entries, Metric.new(:wall, "nanoseconds"), waits_in(States::BLOCKED), weight:)
        end

        def allocations
          section(:allocations, "allocations", lines.fetch(:allocations), Metric.new(:alloc_objects, "count"),
                  { metric: :alloc_objects }, weight: ALLOCATIONS_WEIGHT)
        end

        def section(id, subject, entries, metric, choice, weight:)
          share = Column.share(metric.title, metric.unit, entries.dig(0, :total).to_i) { |line| line[:value] }
          Section.new(id, title(subject), entries.select { |line| line[:share] >= LEAST_SHARE },
                      [share, *line_columns(choice)], weight:)
        end

        # This table shows no shares, because idle connections can outnumber all other fibers by thousands.
        def fibers
          entries = lines.fetch(:fiber_waiting)
          duration_ns = [all.profile.duration_ns, 1].max
          columns = [Column.time("Wall") { _1[:value] }, Column.count("At once") { _1[:value].fdiv(duration_ns) }]
          Section.new(:fiber_waiting, title("waiting in fibers"), entries,
                      columns + line_columns(waits_in(States::FIBER_WAIT)), weight: share_of_run(sum(entries)))
        end

        def line_columns(choice)
          [Column.place { choice }, Column.text("Method", optional: true) { Caption.method_name(_1) },
           Column.text("Mostly in") { call(_1) }]
        end

        def title(subject) = for_gem("Your code, by #{subject}")

        def call(line)
          name, value = inside(line)
          "#{name} (#{(100 * value.fdiv([line[:value], 1].max)).round}%)" if name && value >= MOSTLY * line[:value]
        end
      end
    end
  end
end
