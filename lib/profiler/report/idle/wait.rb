# frozen_string_literal: true

require_relative "../origin"

module Profiler
  module Report
    class Idle
      # The samples of one thread that wait at one place. `frame` is the application's innermost frame, `callee` is what
      # that frame called, and `file` is the file of the innermost Ruby frame.
      class Wait
        # A wait that has one of these labels is part of a request, a job, a query or a test.
        WORK = [Labels::ENDPOINT, Labels::SPAN_ID, Labels::STATEMENT, Labels::TEST].freeze
        KEYS = [*WORK, Labels::PID, Labels::THREAD_ID, Labels::THREAD_NAME, Labels::STATE].freeze
        PARKED = [States::BLOCKED, States::FIBER_WAIT].freeze
        WAKING = [States::GVL_WAIT, States::CPU_WAIT].freeze
        RUBY = ->(frame) { frame.line.positive? && !frame.native? && !frame.file.start_with?("<") }
        # Profiles from Ruby 3.1 can have a C method without its class.
        JOINS = /(?:\A|\AThread#)(?:join|value)\z/
        POPS = /(?:\A|Queue#)(?:pop|deq|shift)\z/

        # Groups the waiting samples by their Wait.
        def self.all(selection, application)
          waiting = selection.having(:wall).group_by(*KEYS) do |labels|
            next unless labels.key?(Labels::THREAD_ID) && (PARKED + WAKING).include?(labels[Labels::STATE].to_s)

            [labels.except(*WORK), WORK.any? { |key| labels.key?(key) }]
          end
          waiting.group_by_site(RUBY) { |site| [*site.group, site.frame&.file] }
                 .group_by_site(application, leaves: true) { |site| new(site) }
        end

        attr_reader :frame, :file, :time_ns

        def initialize(site)
          @labels, @in_work, @file = site.group
          @frame = site.frame
          @callee = site.callee
          @leaf = site.leaf
          @time_ns = site.sums[:wall]
        end

        def thread = Labels.thread_key(@labels)
        def pid = @labels[Labels::PID]
        def call = @callee&.name.to_s
        def leaf = @leaf&.name.to_s
        def in_work? = @in_work
        def main? = @labels[Labels::THREAD_NAME] == "main"
        def fiber? = @labels[Labels::STATE] == States::FIBER_WAIT
        def parked? = PARKED.include?(@labels[Labels::STATE])
        def stackless? = [@leaf].compact.all? { |leaf| Origin.of(leaf) == :marker }
        def blocked_without_stack? = stackless? && @labels[Labels::STATE] == States::BLOCKED && !main? && thread[1] != 0
        def join? = JOINS.match?(leaf) && !fiber?

        # Whether this waits for other threads. When the main thread pops a queue, we assume that it takes
        # results, not work.
        def for_threads? = join? || (main? && POPS.match?(leaf) && !fiber?)
      end
    end
  end
end
