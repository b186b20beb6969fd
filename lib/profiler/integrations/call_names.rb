# frozen_string_literal: true

require_relative "../base/native"

module Profiler
  # The names under which queries or calls are counted. It remembers recent ones, and caps how many there are.
  class CallNames
    # A text with values in it seldom repeats, so only a little is remembered.
    CACHED = 500
    CACHED_BYTES = 2048

    # Past `most` different names in a minute, each new one is `others`.
    def initialize(most:, others:)
      @most = most
      @others = others
      @caches = {}
      @remembered = 0
      @known = {}
      @minute = nil
    end

    # The block works out the name of `text`, which may depend on `scope` too.
    def of(scope, text)
      name = @caches[scope]&.[](text) || remember(scope, text, -yield)
      @known.key?(name) || admit?(name) ? name : @others
    end

    private

    def remember(scope, text, name)
      return name if text.bytesize > CACHED_BYTES

      @caches.clear if ((@remembered += 1) % CACHED).zero?
      (@caches[scope] ||= {})[text] = name
    end

    def admit?(name)
      minute = Real.now.to_i / 60
      @known.clear unless minute == @minute
      @minute = minute
      @known.size < @most && (@known[name] = true)
    end
  end
  private_constant :CallNames
end
