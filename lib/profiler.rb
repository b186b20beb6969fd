# frozen_string_literal: true

require_relative "profiler/version"
require_relative "profiler/base/native"
return unless Profiler.available?

require_relative "profiler/profile/profile"
require_relative "profiler/output/output"
require_relative "profiler/runtime/default_session"
require_relative "profiler/runtime/gc_tracker"
require_relative "profiler/runtime/retained_heap"

# A sampling profiler that measures every thread's CPU and wall time in one run. See docs/api.md.
module Profiler
  class << self
    # Profiles the block. If it raises, `out` is still written, and the exception passes through.
    def profile(**options)
      raise ArgumentError, "Profiler.profile needs a block" unless block_given?

      check_ractor
      capture = Capture.new(**options)
      begin
        capture.start
        yield
      ensure
        profile = capture.stop
      end
      profile || capture.empty_profile
    end

    # Starts the default session. Raises Profiler::Error if it runs already.
    def start(**options) # rubocop:disable Naming/PredicateMethod -- a command
      check_ractor
      DefaultSession.start(Capture.new(**options))
      true
    end

    # What the default session has recorded since the last flush, or nil if it is not running. Sampling goes on.
    def flush
      check_ractor
      DefaultSession.flush
    end

    # Ends the default session. Its last profile, or nil if it was not running.
    def stop
      check_ractor
      DefaultSession.stop
    end

    # A profile of what holds the memory now, by path from the roots. All threads pause for it. See docs/retained.md.
    def retained_heap(**limits)
      RetainedHeap.take(**limits)
    end

    # Whether any session or worker is sampling.
    def running?
      !Native.run.nil?
    end

    # Figures of the sampler since it last started.
    def stats
      Native.stats.merge(failures: Log.failures)
    end

    # Samples taken in the block, on this fiber, belong to the trace. What is left out comes from an enclosing trace.
    def with_trace(root_span_id: nil, span_id: nil, endpoint: nil, &block)
      Context.with_trace(root_span_id, span_id, endpoint, &block)
    end

    def logger
      Log.logger
    end

    # Takes any Logger, or nil for silence.
    def logger=(logger)
      Log.logger = logger
    end

    private

    def check_ractor
      return if Ractor.current == Ractor.main

      raise Error, "sessions start and stop in the main Ractor, and cover the threads of every Ractor; " \
                   "mark work in this one with Profiler.with_labels"
    end
  end
end

Profiler.autoload(:Exporters, "#{__dir__}/profiler/exporters/exporters")
Profiler.autoload(:Worker, "#{__dir__}/profiler/worker/worker")
