# frozen_string_literal: true

require_relative "../base/check"
require_relative "../base/real"
require_relative "../profile/profile"
require_relative "retained_heap/probes"
require_relative "retained_heap/roots"

module Profiler
  # Takes a profile of what holds the memory. The walk is in ext/profiler/retained.
  module RetainedHeap
    MAX_PAUSE_SECONDS = 10
    MAX_BYTES = 512 << 20
    # The method of Settings::Values that parses each limit.
    LIMITS = { max_pause: :seconds, max_bytes: :bytes }.freeze
    RACTORS = "the heap cannot be walked beside another Ractor, which would change it meanwhile"

    class << self
      # Returns the limits in nanoseconds and bytes. Raises ArgumentError if one is invalid.
      def check(max_pause: MAX_PAUSE_SECONDS, max_bytes: MAX_BYTES)
        [(Check.seconds(:max_pause, max_pause) * 1e9).to_i,
         Check.count(:max_bytes, max_bytes, min: 1 << 20).clamp(0, 1 << 62)]
      end

      def take(**limits)
        pause_ns, bytes = check(**limits)
        raise Error, RACTORS if Ractor.count > 1

        threads = Real::Thread.list
        roots = Roots.of(threads)
        document = Probes.lend { |probes| Native::RetainedHeap.walk(roots, threads, probes, pause_ns, bytes) }
        Documents.to_profile(document || raise(Error, RACTORS))
      end
    end
  end
  private_constant :RetainedHeap
end
