# frozen_string_literal: true

require_relative "application"
require_relative "caption"
require_relative "table"
require_relative "tally"

module Profiler
  module Report
    # The lines whose live heap grows from window to window, within each process.
    class HeapGrowth
      # Of more windows than this, evenly spaced ones are enough to show a trend.
      MOST_POINTS = 16
      # Less is within the chance of sampling.
      LEAST_BYTES = 64 << 10
      LEAST_SHARE = 0.01
      # What it takes to call growth a leak.
      LEAK_WINDOWS = 4
      LEAK_BYTES = 1 << 20

      # One process's windows. Every `stride`th becomes a point, and so does the `last`.
      History = Struct.new(:points, :stride, :windows, :last)
      # When a window ended, and the bytes of each line.
      Point = Struct.new(:end_ns, :bytes)

      def initialize(filter)
        @filter = filter
        @histories = {}
        @names = {}
      end

      def add(window, pids)
        return unless window.totals.key?(:inuse_space)

        history = @histories[pids] ||= History.new([], 1, 0, window)
        history.last = window if end_ns(window) > end_ns(history.last)
        history.points << point(window) if (history.windows % history.stride).zero?
        history.windows += 1
        thin(history) if history.points.size > MOST_POINTS
      end

      # Whether any process has two windows to compare.
      def measurable? = @histories.each_value.any? { |history| history.windows > 1 }

      # Summed over the processes in which the line grew, the largest growth first.
      def lines
        @lines ||= begin
          trends = @histories.values.select { |history| history.windows > 1 }.flat_map { |history| trends(history) }
          trends.group_by { |trend| trend.values_at(:file, :line) }.values.map { |own| total(own) }
                .sort_by { |line| [-line[:growth], line[:file], line[:line]] }
        end
      end

      def note
        line = lines.find { |each| each[:windows] >= LEAK_WINDOWS && each[:growth] >= LEAK_BYTES } or return
        "Possible leak: the live heap of #{Caption.line(line)} keeps growing, by #{Units.bytes(line[:growth])} so far."
      end

      def section(style, limit)
        rows = lines.first(limit).map do |line|
          [*line.values_at(:first, :last, :growth, :growth_per_minute).map { Units.bytes(_1) },
           "#{line[:rises]} of #{line[:steps]}", [Caption.line(line), :bold], line[:name]]
        end
        Table.section("Live heap that keeps growing", style, rows,
                      numbers: ["First", "Last", "Growth", "A minute", "Rose"], texts: %w[Where Method])
      end

      private

      def end_ns(window) = Documents::Header.of(Documents.of(window)).start_ns + window.duration_ns

      def thin(history)
        history.points = history.points.each_slice(2).map(&:first)
        history.stride *= 2
      end

      def point(window)
        bytes = Hash.new(0) # : Hash[[String, Integer], Integer]
        owners(Selection.of(@filter.apply(window))).each do |site|
          frame = site.frame or next
          @names[[frame.file, frame.line]] ||= frame.name
          bytes[[frame.file, frame.line]] += site.sums[:inuse_space]
        end
        Point.new(end_ns(window), bytes)
      end

      # Memory belongs to the application's line that asked for it, or else to the library's own.
      def owners(all)
        application = Application.new(all)
        live = all.having(:inuse_space)
        live.sites(application) + live.group_by_site(application) { |site| site.frame.nil? }.sites(Tally.line_key(live))
      end

      def points_of(history) = [*history.points, point(history.last)].uniq(&:end_ns).sort_by(&:end_ns)

      def trends(history)
        points = points_of(history)
        last = points.fetch(-1)
        least = [LEAST_BYTES, (LEAST_SHARE * last.bytes.values.sum).to_i].max.to_i
        last.bytes.each_key.filter_map do |place|
          sizes = points.map { |point| point.bytes[place] }
          trend(place, sizes, last.end_ns - points.fetch(0).end_ns, history.windows) if growing?(sizes, least)
        end
      end

      # A cache fills and then stays, and garbage comes and goes. With a leak, the least size in each third of the
      # windows is well above that in the third before.
      def growing?(sizes, least)
        growth = sizes.fetch(-1) - sizes.fetch(0)
        thirds = sizes.each_index.group_by { |at| 3 * at / sizes.size }.values
        floors = thirds.map { |third| third.map { |at| sizes[at] }.min }
        growth >= least && floors.each_cons(2).all? { |earlier, later| later.to_i - earlier.to_i >= growth / 10 }
      end

      def trend(place, sizes, span_ns, windows)
        growth = sizes.fetch(-1) - sizes.fetch(0)
        { name: @names[place], file: place[0], line: place[1], first: sizes.first, last: sizes.last, growth:,
          growth_per_minute: growth * 60_000_000_000 / span_ns,
          rises: sizes.each_cons(2).count { |old, new| new.to_i > old.to_i }, steps: sizes.size - 1, windows: }
      end

      def total(trends)
        sums = %i[first last growth growth_per_minute rises steps].to_h { |key| [key, trends.sum { _1[key] }] }
        trends.max_by { |trend| trend[:windows] }.to_h.merge(sums)
      end
    end
  end
end
