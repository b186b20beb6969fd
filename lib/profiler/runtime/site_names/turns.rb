# frozen_string_literal: true

module Profiler
  module SiteNames
    # Lets other threads run during a search, which would otherwise keep the GVL for up to 100 ms.
    class Turns
      SECONDS = 0.004

      def initialize
        @ends = now + SECONDS
      end

      def each(items, &block)
        items.each_slice(32) do |some|
          some.each(&block)
          next if now < @ends

          Real::Thread.pass
          @ends = now + SECONDS
        end
      end

      private

      def now = Real.now
    end
  end
end
