# frozen_string_literal: true

require_relative "../noise"
require_relative "../rss_account"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # How far the process grew, and the lines that grew it, hold its memory, or allocate the most.
      class Memory < Topic
        TITLES = { rss_growth: "Your code, by RSS growth", peak_space: "Your code, by live size at the peak",
                   inuse_space: "Your code, by live size", alloc_space: "Your code, by bytes allocated" }.freeze
        WORK_KEYS = [Labels::ENDPOINT, Labels::TEST].freeze
        # A line with a smaller share is not shown.
        LEAST_SHARE = 0.01
        # A part of the growth gets a sentence if it has at least this share.
        NOTABLE_SHARE = 0.25
        # These types are recorded only on request, so the reader is likely to want them.
        ASKED_FOR_WEIGHT = 0.55
        GROWTH_WEIGHT = 1.0
        # Any program grows as it loads. Growth ranks first only if it continues, or if one line caused this much of it.
        LEADING_BYTES = 64 << 20
        LESSER_GROWTH_WEIGHT = 0.1
        MALLOC_MISSING = "malloc could not be followed in this process. Sizes count only Ruby's object slots, and " \
                         "lack the bodies of Strings, Arrays and Hashes, and all memory of C libraries."

        def to_h
          processes = profile.memory.map do |own|
            { **own.to_h.except(:readings), first_bytes: own.first_bytes, last_bytes: own.last_bytes }
          end
          { memory: { processes:, **TITLES.keys.to_h { |type| [type, lines(type)] } } }
        end

        def notes
          growth = account&.then { |own| [own.course, cause, unplaced, own.division].compact.join(" ") }
          [(Note.new(MALLOC_MISSING, CAVEAT) if profile.comments.include?("not measured: malloc")),
           (Note.new(growth, growth_weight) if growth)].compact
        end

        def sections
          return [] if overview.metrics.any?

          [(section(:peak_space, account ? GROWTH_WEIGHT : ASKED_FOR_WEIGHT) if burst?),
           (section(:rss_growth, growth_weight) if account),
           section(:inuse_space, ASKED_FOR_WEIGHT), section(:alloc_space, ASKED_FOR_WEIGHT)].compact
        end

        private

        def profile = all.profile
        def total(type) = profile.totals.fetch(type, 0)

        # RSS growth leaves out a server's boot, as the tables of time do.
        def samples(type) = type == :rss_growth && overview.folds_boot? ? all - overview.scope.boot : all

        def account = @account ||= RssAccount.of(profile.memory)

        def growth_weight
          leads = account&.keeps_growing? || lines(:rss_growth).dig(0, :value).to_i >= LEADING_BYTES
          leads ? GROWTH_WEIGHT : LESSER_GROWTH_WEIGHT
        end

        # Whether much memory was freed after the peak. If not, a table of the peak would repeat that of the live heap.
        def burst?
          freed = total(:peak_space) - total(:inuse_space)
          freed >= RssAccount::NOTABLE_RISE_BYTES && 4 * freed >= total(:inuse_space)
        end

        def lines(type) = (@lines ||= TITLES.keys.to_h { [_1, find_lines(_1)] }).fetch(type)

        def find_lines(type)
          return [] unless total(type).positive?

          own = samples(type)
          work = own.group_by(*WORK_KEYS) { |labels| labels.values_at(*WORK_KEYS).compact.first&.to_s }
          by_work = application.lines(work, type, limit)
          application.lines(own, type, limit).fetch(true, []).map { |line| line.merge(work: main_work(line, by_work)) }
        end

        # Returns the endpoint, job or test that has most of the line's amount, if there is one.
        def main_work(line, by_work)
          by_work.find do |_, entries|
            entries.any? { _1.values_at(:file, :line) == line.values_at(:file, :line) && 2 * _1[:value] > line[:value] }
          end&.first
        end

        def cause
          line = lines(:rss_growth).first
          return unless line && notable?(line[:value])

          "#{percent(line[:value])} of #{Units.bytes(total(:rss_growth))} of growth came while " \
            "#{Caption.line(line)} ran#{", in #{line[:work]}" if line[:work]}."
        end

        # Reports growth that came in steps too brief to charge to a line. A slow leak grows like that, so the line that
        # the note names may not be the only cause.
        def unplaced
          return if profile.totals.key?(:inuse_space)

          sites = all.having(:rss_growth).sites(application, leaves: true)
          bytes = sites.select { !_1.frame && _1.leaf&.name == "(between samples)" }.sum { _1.sums[:rss_growth] }
          return unless notable?(bytes)

          "#{percent(bytes)} of the growth came in steps too brief to place; heap: true (--heap) shows what is live."
        end

        def notable?(bytes) = bytes.positive? && bytes >= NOTABLE_SHARE * total(:rss_growth)
        def percent(bytes) = "#{(100 * bytes.fdiv(total(:rss_growth))).round}%"

        def section(type, weight)
          entries = lines(type).select { |line| line[:value] >= LEAST_SHARE * total(type) }
          metric = Metric.new(type, "bytes")
          share = Column.share(metric.title, "bytes", total(type)) { _1[:value] }
          Section.new(type, for_gem(TITLES.fetch(type)), entries,
                      [share, margin(metric), *line_columns(type, entries)], weight:)
        end

        def line_columns(type, entries)
          [Column.place { { metric: type } }, (Column.text("In") { _1[:work] } if entries.any? { _1[:work] }),
           Column.text("Method", optional: true) { _1[:name] }, Column.text("Mostly in", optional: true) { _1[:call] }]
        end

        def margin(metric)
          noise = Noise.new(all, metric)
          Column.bytes("±") { |line| noise.margin(line[:value]) } if noise.recorded?
        end
      end
    end
  end
end
