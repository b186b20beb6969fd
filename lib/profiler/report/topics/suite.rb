# frozen_string_literal: true

require_relative "../tests"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # The slowest tests, and what many of them spend time in.
      class Suite < Topic
        def to_h = { tests: slowest, shared_by_tests: shared }
        def sections = [slowest_section, shared_section]

        private

        def tests = @tests ||= Tests.new(all, application)
        def slowest = @slowest ||= tests.slowest(limit)
        def shared = @shared ||= tests.shared(limit)

        def slowest_section
          choice = lambda do |test|
            { metric: clock, filters: Tests::KEYS.zip(test.values_at(:name, :file)).select(&:last) }
          end
          columns = [Column.time("Wall") { _1[:wall_ns] }, Column.time("CPU") { _1[:cpu_ns] },
                     Column.text("Test", link: flame_link(choice)) { _1[:name] },
                     Column.text("File", look: :dim, optional: true) { _1[:file] },
                     *cause_columns(choice) { _1[:wall_ns] || _1[:cpu_ns] }]
          Section.new(:tests, "Slowest tests", slowest, columns, weight: share_of_run(tests.total))
        end

        def shared_section
          columns = [Column.share("Time", "nanoseconds", tests.total) { _1[:value] },
                     Column.count("Tests") { _1[:tests] }, Column.text("Method") { _1[:name] },
                     Column.place(look: :dim) { { metric: clock } }]
          Section.new(:shared, "Shared by tests (with what it calls)", shared, columns,
                      weight: share_of_run(shared.dig(0, :value).to_i))
        end
      end
    end
  end
end
