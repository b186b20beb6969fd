# frozen_string_literal: true

require_relative "helper_thread"

module Profiler
  # The thread that looks at waiting threads on Ruby 3.1. Its work is in collect/waits_by_observer.c.
  module Observer
    @run = nil
    @thread = nil

    class << self
      # Call after a session starts, flushes or stops: there is an observer exactly while the sampler runs.
      def follow_sampler
        return unless Native::NEEDS_OBSERVER

        run = Native.run
        earlier = @thread
        return if run.equal?(@run) && (earlier.nil? || earlier.alive?)

        @run = run
        @thread = nil
        @thread = observe(run) if run
        dismiss(earlier) if earlier
      rescue ThreadError => e
        Log.failure("waiting threads are only seen at each flush: #{e.message}")
      end

      private

      def observe(run)
        observer = HelperThread.spawn("profiler observer") { |thread| thread.nap(0) while Native.observe(run) }
        # Left to wait for its first turn, it would interrupt a lone thread later, and throw it out of YJIT's code.
        Real::Thread.pass while RUBY_DESCRIPTION.include?("+YJIT") && Real::Thread.list.size == 2 && !observer.stop?
        observer
      end

      def dismiss(thread)
        thread.rouse
        thread.await(1) unless thread == Thread.current
      end
    end
  end
  private_constant :Observer
end
