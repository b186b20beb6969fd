# frozen_string_literal: true

require_relative "idle"
require_relative "notes"
require_relative "queries"
require_relative "requests"
require_relative "tests"

module Profiler
  module Report
    # What is slow, in which request, and on which line of the application: the first screen of the text report and of
    # the viewer, as plain data. docs/cli.md lists the keys.
    class Overview
      # A wait that is this small beside the CPU time is no answer, whatever its share of the waits.
      LEAST_WAIT_PER_CPU = 0.005

      attr_reader :all, :application, :idle

      # `idle: true` counts idle waits like any others.
      def initialize(profile, limit: 20, idle: false)
        @all = Selection.of(profile)
        @limit = limit
        @with_idle = idle
        @application = Application.new(all)
        @idle = Idle.new(all, application)
      end

      def busy = @busy ||= @with_idle ? all : all - idle.selection
      def idle?(sample) = idle.include?(sample)
      def folds_idle? = !@with_idle && !idle.selection.empty?

      def to_h(slowest: @limit)
        requests = Requests.new(all, application)
        queries = Queries.new(all, application, requests.counts).to_a
        { notes: Notes.new(busy, application, queries).to_a, idle: (idle.to_h unless idle.selection.empty?),
          application: costliest_lines, requests: requests.endpoints(@limit),
          slowest_requests: requests.slowest(slowest), queries: queries.first(@limit), **tests }
      end

      def lines(type, selection = busy) = application.lines(selection, type, @limit).fetch(true, [])

      private

      def tests
        tests = Tests.new(all, application)
        { tests: tests.slowest(@limit), shared_by_tests: tests.shared(@limit) }
      end

      def costliest_lines
        { cpu: cpu_lines, waiting: waiting_lines,
          fiber_waiting: lines(:wall, in_states(States::FIBER_WAIT)), allocations: lines(:alloc_objects) }
      end

      def cpu_lines
        return lines(:cpu) if all.profile.sample_types.include?(Profile::SampleType.new(:cpu, "nanoseconds"))

        lines(:wall, in_states(States::RUNNING, States::GC))
      end

      def waiting_lines
        least_ns = LEAST_WAIT_PER_CPU * all.profile.totals.fetch(:cpu, 0)
        lines(:wall, in_states(States::BLOCKED)).select { |line| line[:value] >= least_ns }
      end

      def in_states(*states) = busy.where(Labels::STATE) { |labels| states.include?(labels[Labels::STATE].to_s) }
    end
  end
end
