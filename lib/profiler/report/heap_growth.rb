# frozen_string_literal: true

require_relative "application"
require_relative "caption"
require_relative "retained/path_table"
require_relative "retained/sites"
require_relative "rss_account"
require_relative "table"
require_relative "tally"

module Profiler
  module Report
    # Finds the lines whose live heap grows from window to window, within each process.
    class HeapGrowth
      # If there are more windows than this, evenly spaced ones are enough to show a trend.
      MOST_POINTS = 16
      # Smaller growth could be sampling noise.
      LEAST_BYTES = 64 << 10
      LEAST_SHARE = 0.01
      # Hundreds of lines are tested, so the usual two standard deviations would give false alarms.
      LEAST_DEVIATIONS = 4
      # Growth is called a possible leak only after this many windows and bytes.
      LEAK_WINDOWS = 4
      LEAK_BYTES = 1 << 20

      # One process's windows. One in every `stride` becomes a Point, and so does the `last`.
      History = Struct.new(:points, :stride, :windows, :last)
      # When a window ended, the bytes of each line, and the weight of a sample if the window records it.
      Point = Struct.new(:end_ns, :bytes, :weight)

      def initialize(filter)
        @filter = filter
        @histories = {}
        @names = {}
        @memory_windows = []
        @sites = Retained::Sites.new
      end

      def add(window, pids)
        @memory_windows.concat(Documents.contents(window).memory_windows)
        @sites.add(window)
        return unless window.totals.key?(:inuse_space)

        history = @histories[pids] ||= History.new([], 1, 0, window)
        history.last = window if end_ns(window) > end_ns(history.last)
        history.points << point(window) if (history.windows % history.stride).zero?
        history.windows += 1
        thin(history) if history.points.size > MOST_POINTS
      end

      # Whether any process has two windows to compare.
      def measurable? = @histories.each_value.any? { |history| history.windows > 1 }

      # Returns the growing lines, largest growth first. Each is summed over the processes in which it grew.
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

      # Returns the text under the table of `--leaks`. If RSS is still growing, it says so even though
      # no line was found.
      def verdict
        growing = RssAccount.of_growing(Profile::ProcessMemory.all(@memory_windows.sort_by(&:start_ns)))
        return growing&.to_s if lines.any?
        return "RSS keeps growing, though no one line's live heap does. #{growing}" if growing

        "No line's live heap keeps growing."
      end

      def render(style, limit)
        Table.join([section(style, limit), holders(limit), verdict&.then { |text| Text.wrap(text, style.width) }])
      end

      private

      def section(style, limit)
        rows = lines.first(limit).map do |line|
          [*line.values_at(:first, :last, :growth, :growth_per_minute).map { Units.bytes(_1) },
           "#{line[:rises]} of #{line[:steps]}", [Caption.line(line), :bold], line[:name]]
        end
        Table.section("Live heap that keeps growing", style, rows,
                      numbers: ["First", "Last", "Growth", "A minute", "Rose"], texts: %w[Where Method])
      end

      # These are sentences under the table, because a retaining path is too long for a column.
      def holders(limit)
        held = lines.first(limit).select { |line| line[:held_by] }.map do |line|
          Style.escape("What #{Caption.line(line)} allocates is held by #{Retained::PathTable.text(line[:held_by])}")
        end
        held unless held.empty?
      end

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
        Point.new(end_ns(window), bytes, weight(window))
      end

      def weight(window) = Documents.contents(window).memory_windows.filter_map { _1.pair(:inuse_space)&.last }.max.to_i

      # Memory is charged to the application's innermost line, or to the library's line if the stack has none.
      def owners(all)
        application = Application.new(all)
        live = all.having(:inuse_space)
        live.sites(application) + live.group_by_site(application) { |site| site.frame.nil? }.sites(Tally.line_key(live))
      end

      def points_of(history) = [*history.points, point(history.last)].uniq(&:end_ns).sort_by(&:end_ns)

      def trends(history)
        points = points_of(history)
        last = points.fetch(-1)
        least = (LEAST_SHARE * last.bytes.values.sum).to_i
        last.bytes.each_key.filter_map do |place|
          sizes = points.map { |point| point.bytes[place] }
          next unless growing?(sizes, least) && beyond_chance?(points.fetch(0), last, place)

          trend(place, sizes, last.end_ns - points.fetch(0).end_ns, history.windows)
        end
      end

      def beyond_chance?(first, last, place)
        deviation = Math.sqrt([first, last].sum { |point| point.weight * point.bytes[place].abs })
        last.bytes[place] - first.bytes[place] >= [LEAST_DEVIATIONS * deviation, LEAST_BYTES].max
      end

      def growing?(sizes, least)
        growth = sizes.fetch(-1) - sizes.fetch(0)
        thirds = sizes.each_index.group_by { |at| 3 * at / sizes.size }.values
        growth >= least && RssAccount.climbs?(thirds.map { |third| sizes.values_at(*third) }, growth)
      end

      def trend(place, sizes, span_ns, windows)
        growth = sizes.fetch(-1) - sizes.fetch(0)
        { name: @names[place], file: place[0], line: place[1], first: sizes.first, last: sizes.last, growth:,
          growth_per_minute: growth * 60_000_000_000 / span_ns,
          rises: sizes.each_cons(2).count { |old, new| new.to_i > old.to_i }, steps: sizes.size - 1, windows: }
      end

      def total(trends)
        sums = %i[first last growth growth_per_minute rises steps].to_h { |key| [key, trends.sum { _1[key] }] }
        line = trends.max_by { |trend| trend[:windows] }.to_h.merge(sums)
        line.merge({ held_by: @sites.holder_of(line[:file], line[:line]) }.compact)
      end
    end
  end
end
