# frozen_string_literal: true

require_relative "grouping"
require_relative "table"

module Profiler
  module Report
    # Where each thread's time went.
    class ThreadTable
      def initialize(threads)
        @threads = threads
        @columns = columns(threads).select { |_, values| values.any? }
        @wall = threads.any?(&:wall_ns)
        @several_processes = threads.map(&:pid).uniq.size > 1
      end

      def lines(style, limit)
        titles = @columns.keys.flat_map { |title| [title, ""] }
        table = Table.new(numbers: @wall ? ["Wall", *titles] : titles, texts: ["Thread"])
        @threads.first(limit).each_with_index { |thread, index| table.add(cells(thread, index)) }
        rest = @threads.size - limit
        table.lines(style) + (rest.positive? ? [style.note("  and #{Units.count(rest)} more")] : [])
      end

      private

      # `blocked_ns` includes the CPU wait, which has a column of its own here.
      def columns(threads)
        { "CPU" => threads.map { |thread| mutator_ns(thread) }, "GC" => threads.map(&:gc_ns),
          "GVL wait" => threads.map(&:gvl_wait_ns), "CPU wait" => threads.map { |thread| thread.cpu_wait_ns&.nonzero? },
          "Blocked" => threads.map { |thread| thread.blocked_ns&.-(thread.cpu_wait_ns.to_i) } }
      end

      # Without GC, so that the parts add up to the thread's wall time.
      def mutator_ns(thread)
        cpu_ns = thread.cpu_ns
        return [cpu_ns - thread.gc_ns.to_i, 0].max if cpu_ns

        thread.wall_ns&.-(thread.gc_ns.to_i + thread.gvl_wait_ns.to_i + thread.blocked_ns.to_i)
      end

      def cells(thread, index)
        whole = thread.wall_ns || thread.cpu_ns || 0
        parts = @columns.values.flat_map { |values| part(values[index].to_i, whole) }
        title = Grouping.thread_title(thread.name, thread.id, (thread.pid if @several_processes))
        [*(@wall ? [Units.duration(whole)] : []), *parts, title]
      end

      def part(value, whole)
        value.zero? ? [["-", :dim], ""] : [Units.duration(value), [Units.percent(value, whole), :dim]]
      end
    end
  end
end
