# frozen_string_literal: true

require_relative "../base/error"
require_relative "../base/log"
require_relative "../base/native"

module Profiler
  # What `native: true` depends on: optional libraries, and SIGPROF.
  module NativeFrames
    class << self
      # True if native frames are available. Otherwise it raises, or with `lenient` logs and returns false.
      def prepare(signals:, lenient:)
        raise ArgumentError, "native: true needs SIGPROF, which signals: false rules out" if signals == false

        obstacle = Native.prepare_native_frames
        raise Error, "native frames are not available: #{obstacle}" if obstacle

        true
      rescue ArgumentError, Error => e
        raise unless lenient

        Log.once(e.message, "#{e.message}; going on without native frames")
        false
      end

      def report_trouble
        return unless Native.stats[:trigger] == :signal_free

        cause = Native.trouble || "another session has signals: false"
        message = "there are no native frames without SIGPROF: #{cause}"
        Log.once(message, message)
      end
    end
  end
  private_constant :NativeFrames
end
