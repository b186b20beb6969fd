# frozen_string_literal: true

require_relative "grouping"
require_relative "table"

module Profiler
  module Report
    # Where each thread's time went. If an Idle is given, the idle threads are summed up in one line.
    class ThreadTable
      NAMES_SHOWN = 4
      # This is wider than a table's usual minimum, because a thread's name is followed by its ids.
      NAME_WIDTH = 44

      def self.order(threads) = threads.sort_by { |thread| [-thread.cpu_ns.to_i, -thread.wall_ns.to_i] }

      def initialize(threads, idle)
        @folded, @threads = ThreadTable.order(threads).partition { |thread| idle&.thread?(thread) }
        @columns = columns(@threads).select { |_, values| values.any? }
        @wall = threads.any?(&:wall_ns)
        @fibers = threads.any? { |thread| thread.fiber_wait_ns&.positive? }
        @several_processes = threads.map(&:pid).uniq.size > 1
      end

      def lines(style, limit)
        table = table(limit, shares: true)
        table = table(limit, shares: false) unless table.fits?(style.width, readable: NAME_WIDTH)
        rest = @threads.size - limit
        notes = [("and #{Units.count(rest)} more" if rest.positive?), folded].compact
        table.lines(style).drop(@threads.empty? ? 1 : 0) + notes.map do |text|
          style.note("  #{Text.shorten(Style.escape(text), style.width - 2)}")
        end
      end

      private

      def table(limit, shares:)
        size = shares ? 2 : 1
        parts = @columns.keys.flat_map { |title| [title, ""].first(size) }
        table = Table.new(numbers: [("Wall" if @wall), *parts, ("Its fibers waited" if @fibers)].compact,
                          texts: ["Thread"])
        @threads.first(limit).each_with_index { |thread, index| table.add(cells(thread, index, size)) }
        table
      end

      def folded
        return if @folded.empty?

        kinds = @folded.map { |thread| (thread.name || "unnamed").sub(/[ :#-]+\d+\z|(?<=\D)\d+\z/, "") }.tally
        names = kinds.min_by(NAMES_SHOWN) { |name, count| [-count, name] }
                     .map { |name, count| count > 1 ? "#{name} (#{Units.count(count)})" : name }
        "#{Units.plural(@folded.size, "idle thread")}: #{names.join(", ")}#{", ..." if kinds.size > NAMES_SHOWN}"
      end

      # `blocked_ns` includes the CPU wait, which has a column of its own here.
      def columns(threads)
        { "CPU" => threads.map { |thread| mutator_ns(thread) }, "GC" => threads.map(&:gc_ns),
          "GVL wait" => threads.map(&:gvl_wait_ns), "CPU wait" => threads.map { |thread| thread.cpu_wait_ns&.nonzero? },
          "Blocked" => threads.map { |thread| thread.blocked_ns&.-(thread.cpu_wait_ns.to_i) } }
      end

      # Returns CPU time without GC, so that the parts add up to the thread's wall time.
      def mutator_ns(thread)
        cpu_ns = thread.cpu_ns
        return [cpu_ns - thread.gc_ns.to_i, 0].max if cpu_ns

        thread.wall_ns&.-(thread.gc_ns.to_i + thread.gvl_wait_ns.to_i + thread.blocked_ns.to_i)
      end

      def cells(thread, index, size)
        whole = thread.wall_ns || thread.cpu_ns || 0
        parts = @columns.values.flat_map { |values| part(values[index].to_i, whole).first(size) }
        title = Grouping.thread_title(thread.name, thread.id, (thread.pid if @several_processes))
        [(Units.duration(whole) if @wall), *parts, (part(thread.fiber_wait_ns.to_i, 0).first if @fibers), title].compact
      end

      def part(value, whole)
        value.zero? ? [["-", :dim], ""] : [Units.duration(value), [Units.percent(value, whole), :dim]]
      end
    end
  end
end
