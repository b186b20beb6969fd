# frozen_string_literal: true

require_relative "../topic"

module Profiler
  module Report
    module Topics
      # What a server's boot cost, which the other tables leave out.
      class BootTime < Topic
        def to_h = { boot: ({ **times, lines: } unless boot.empty?) }

        def sections
          return [] unless overview.folds_boot?

          choice = { metric: clock, boot: true } # : json
          columns = [Column.share("Time", "nanoseconds", boot.totals[clock]) { _1[:value] }, Column.place { choice },
                     Column.text("Method") { Caption.method_name(_1) }]
          [Section.new(:boot, "Boot, by your code's lines", lines, columns, weight: 0.0)]
        end

        private

        def boot = overview.scope.boot.ungrouped
        def times = boot.totals.then { |totals| { cpu_ns: totals.fetch(:cpu, nil), wall_ns: totals.fetch(:wall, nil) } }
        def lines = @lines ||= application.lines(boot, clock, limit).fetch(true, [])
      end
    end
  end
end
