# frozen_string_literal: true

require_relative "../base/native"

module Profiler
  # The names under which queries or calls are counted. It caches recent names, and caps the number of distinct ones.
  class CallNames
    # A text with values in it seldom repeats, so the cache is small.
    CACHED = 500
    CACHED_BYTES = 2048

    # After `most` different names in a minute, each new name is replaced by `others`.
    def initialize(most:, others:)
      @most = most
      @others = others
      @caches = {}
      @remembered = 0
      @known = {}
      @minute = nil
    end

    # Returns the name of `text`. On a cache miss the block computes it, and it may depend on `scope` too.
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
