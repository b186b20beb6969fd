# frozen_string_literal: true

require_relative "application"
require_relative "metric"
require_relative "tally"

module Profiler
  module Report
    # The slowest tests, and the methods that many tests spend time in, such as a factory.
    class Tests
      KEYS = [Labels::TEST, Labels::TEST_FILE].freeze
      # Every test runs inside its framework, so the framework's methods are not listed as shared.
      FRAMEWORK = %r{/lib/(?:rspec|minitest)[/.]}
      LINES_SHOWN = 3

      def initialize(selection, application)
        @tests = selection.group_by(*KEYS) { |labels| test_of(labels) }
        @application = application
        @clock = Metric.clock(selection.profile)
      end

      def total = @tests.totals[@clock]

      def slowest(limit)
        chosen = @tests.sums.min_by(limit) { |test, sums| [-sums[@clock], test.to_s] }.to_h
        theirs = @tests.group_by(*KEYS) { |labels| test_of(labels).then { |test| test if chosen.key?(test) } }
        lines = @application.lines(theirs, @clock, LINES_SHOWN)
        chosen.map do |test, sums|
          { name: test[0], file: test[1], wall_ns: sums.fetch(:wall, nil), cpu_ns: sums.fetch(:cpu, nil),
            lines: lines[test] || [] }
        end
      end

      # Returns the methods that several tests use: the application's, and the library methods that it calls. Each value
      # includes callees. `tests` is the number of tests in which the method was sampled.
      def shared(limit)
        return [] if @tests.empty?

        rows = {} # : Hash[Tally::key, Array[[Profile::Frame, Integer]]]
        @tests.each_row([@clock], shared_key) do |_test, frame, _own, total, _sample|
          (rows[Tally::METHOD.call(frame)] ||= []) << [frame, total.fetch(0)]
        end
        whole = total
        entries = without_blocks(rows).values.reject(&:one?).map { |uses| entry(uses, whole) }
        entries.min_by(limit) { |each| [-each[:value], each[:name]] }
      end

      private

      def test_of(labels)
        labels.key?(Labels::TEST) ? [labels[Labels::TEST].to_s, labels[Labels::TEST_FILE]&.to_s] : nil
      end

      # Drops the rows of blocks, because their method's row already includes their time.
      def without_blocks(rows)
        rows.reject do |(name, file), _|
          method = FrameName.method_of(name.to_s)
          method != name && rows.key?([method, file])
        end
      end

      def shared_key
        called = @tests.ungrouped.sites(@application).filter_map(&:callee).to_h { [Tally::METHOD.call(_1), true] }
        lambda do |frame|
          key = Tally::METHOD.call(frame)
          key if @application.call(frame) || (called.key?(key) && library?(frame))
        end
      end

      def library?(frame)
        %i[gem stdlib].include?(Origin.of(frame)) && !frame.file.start_with?("<") && !FRAMEWORK.match?(frame.file)
      end

      def entry(uses, whole)
        frame = uses.fetch(0).first
        value = uses.sum(&:last)
        { name: frame.name, file: frame.file, line: frame.first_line, tests: uses.size, value:, total: whole,
          share: value.fdiv([whole, 1].max) }
      end
    end
  end
end
