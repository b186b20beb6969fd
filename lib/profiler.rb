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

    # Starts the default session. Raises Profiler::Error if it is already running.
    def start(**options) # rubocop:disable Naming/PredicateMethod -- a command
      check_ractor
      DefaultSession.start(Capture.new(**options))
      true
    end

    # Returns what the default session has recorded since the last flush, or nil if it is not running.
    # Sampling continues.
    def flush
      check_ractor
      DefaultSession.flush
    end

    # Stops the default session. Returns its last profile, or nil if it was not running.
    def stop
      check_ractor
      DefaultSession.stop
    end

    # Returns a profile of retained memory, by path from the GC roots. All threads pause while the heap is walked.
    # See docs/retained.md.
    def retained_heap(**limits)
      RetainedHeap.take(**limits)
    end

    # Whether any session or worker is sampling.
    def running?
      !Native.run.nil?
    end

    # Returns the sampler's statistics since it last started.
    def stats
      Native.stats.merge(failures: Log.failures)
    end

    # Labels the samples that this fiber takes in the block with a trace. Omitted arguments come from
    # the enclosing trace.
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
