# frozen_string_literal: true

module Profiler
  # How long a Rack request waited between the proxy that received it and the application.
  module RackQueue
    # nginx writes "t=1700000000.123", Heroku milliseconds, Apache microseconds, and Render nanoseconds. Each begins
    # with ten digits of seconds since the epoch.
    STAMP = /\A\s*(?:t=)?(\d{10})\.?(\d{0,9})(?![\d.])/
    # Longer waits are ignored. A client can send the header too, and a real wait this long would have
    # timed out at the proxy.
    LONGEST_NS = 600_000_000_000

    # Returns 0 if no proxy set the header, or if the proxy's clock is ahead of ours.
    def self.waited_ns(env)
      header = env["HTTP_X_REQUEST_START"] || env["HTTP_X_QUEUE_START"]
      stamp = STAMP.match(header.b) if header.is_a?(String)
      return 0 unless stamp

      waited_ns = Real.time.strftime("%s%N").to_i - stamp.captures.join.ljust(19, "0").to_i
      # Subtract the time in which the client was still sending the body, which Puma reports in milliseconds.
      waited_ns -= (env["puma.request_body_wait"].to_f * 1e6).round
      waited_ns.between?(0, LONGEST_NS) ? waited_ns : 0
    end
  end
  private_constant :RackQueue
end
