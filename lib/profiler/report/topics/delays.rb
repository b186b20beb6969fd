# frozen_string_literal: true

require_relative "../tally"
require_relative "../topic"
require_relative "../waits"

module Profiler
  module Report
    module Topics
      # Who holds the GVL, a lock or a pool's connection while others wait for it.
      class Delays < Topic
        # For each value of the label `holds`: the name of the wait, and what a sentence says is held.
        KINDS = { "gvl" => [Waits::GVL, "the GVL"], "lock" => [Waits::LOCK, "a lock"],
                  "pool" => [Waits::POOL, "a pool's connection"] }.freeze
        NOTABLE_SHARE = 0.05
        LEAST_SHARE = 0.005
        # A shorter time is only a sample or two.
        NOTABLE_NS = 20_000_000
        NEARLY_ALL = 0.9

        def to_h = { delays: lines.first(limit) }

        def notes
          blamed = shown.group_by { _1[:holds] }.filter_map { |holds, own| blame(holds, own) }
          [*blamed, (caveat if gvl_is_blocked? && notable?(sum(shown.select { _1[:holds] == "gvl" })))].compact
        end

        def sections
          entries = rows
          columns = [Column.share("Delay", "nanoseconds", sum(lines)) { _1[:value] },
                     Column.text("Holds") { KINDS.dig(_1[:holds], 1) }, Column.place { choice(_1) },
                     Column.text("Holder", link: flame_link(->(line) { choice(line) })) { subject(_1) },
                     Column.text("In", optional: true) { _1[:call] }]
          [Section.new(:delays, "Who holds what others wait for", entries, columns, weight: weight(sum(entries)))]
        end

        private

        def sum(entries) = entries.sum { _1[:value] }
        def rows = shown.select { |line| share_of_run(line[:value]) >= LEAST_SHARE }.first(limit)
        def subject(line) = line[:endpoint] || FrameName.method_of(line[:name])
        def notable?(delay_ns) = delay_ns >= NOTABLE_NS && share_of_run(delay_ns) >= NOTABLE_SHARE
        # The holder causes the waits, so a notable delay ranks above the tables of waits.
        def weight(delay_ns) = share_of_run(delay_ns) + (notable?(delay_ns) ? 1.0 : 0.0)
        def gvl_is_blocked? = all.profile.comments.include?("not measured: #{States::GVL_WAIT}")

        def choice(line)
          { metric: :delay, filters: [[Labels::HOLDS, line[:holds]], [Labels::ENDPOINT, line[:endpoint]]].select(&:last) }
        end

        def lines
          @lines ||= begin
            held = busy.having(:delay).group_by(Labels::HOLDS, Labels::ENDPOINT) do |labels|
              [labels[Labels::HOLDS], labels[Labels::ENDPOINT]&.to_s] if KINDS.key?(labels[Labels::HOLDS])
            end
            held.sites(application, leaves: true).group_by { |site| [site.group, place(site)] }
                .map { |_, sites| line(sites) }.sort_by { |line| [-line[:value], line[:name].to_s] }
          end
        end

        # If the stack has no line of the application, the innermost frame is used instead.
        def place(site) = site.frame ? Caption.fields(site.frame).values_at(:file, :line) : site.leaf
        def delay(sites) = sites.sum { |site| site.sums[:delay] }

        def line(sites)
          top = sites.max_by { |site| site.sums[:delay] } || sites.fetch(0)
          call, = sites.group_by { |site| site.callee&.name if site.frame }.max_by { |_, own| delay(own) }
          fields = Caption.fields(top.frame || top.leaf)
          { holds: top.group[0], endpoint: top.group[1], **fields, name: fields[:name].to_s,
            file: file_of(top), value: delay(sites), call: }
        end

        # Like a C method, a built-in method or a native frame has no line that a reader could open.
        def file_of(site)
          line_key = @line_key ||= Tally.line_key(all)
          leaf = site.leaf
          (site.frame || (leaf if leaf && line_key.call(leaf)))&.file
        end

        # A thread that polls for work waits for the GVL each time that it wakes. If most of a delay falls on such idle
        # threads, it is not shown.
        def shown
          return lines if overview.scope.filtered?

          @shown ||= begin
            idle = lines.group_by { _1[:holds] }.select { |holds, own| 2 * waits(holds).values.sum < sum(own) }
            lines.reject { |line| idle.key?(line[:holds]) }
          end
        end

        # Returns the time that busy threads and fibers waited for `holds`, split by whether they were in a request.
        def waits(holds)
          sites = busy_sites
          own = holds == "gvl" && gvl_is_blocked? ? sites : sites.select { |site| site.group[1] == KINDS.dig(holds, 0) }
          own.group_by { |site| site.group[0] }.transform_values { |some| some.sum { _1.sums[:wall] } }
        end

        def busy_sites
          @busy_sites ||= Waits.sites(busy.having(:wall).group_by(Labels::ENDPOINT) { _1.empty? ? :other : :request },
                                      application)
        end

        def blame(holds, entries)
          holder, own = entries.group_by { subject(_1) }.max_by { |_, its| sum(its) }
          return unless own && notable?(sum(own))

          Note.new("#{holder} holds #{KINDS.dig(holds, 1)}#{effect(own, victims(holds))}.", weight(sum(own)))
        end

        def effect(entries, victims)
          top = entries.fetch(0)
          made = ->(delay_ns) { ", which made #{victims} wait #{Units.duration(delay_ns)}" }
          return made.call(sum(entries)) unless top[:file]
          return " at #{Caption.line(top)}#{made.call(top[:value])}" if top[:value] >= NEARLY_ALL * sum(entries)

          "#{made.call(sum(entries))}, #{Units.duration(top[:value])} of it at #{Caption.line(top)}"
        end

        def victims(holds)
          by_kind = waits(holds)
          by_kind.any? && by_kind.fetch(:request, 0) >= NEARLY_ALL * by_kind.values.sum ? "other requests" : "others"
        end

        def caveat
          Note.new("Ruby 3.1 does not say which call a wait for the GVL follows. Below, that time counts as blocked, " \
                   "in whatever call released the GVL.", 1.0)
        end
      end
    end
  end
end
