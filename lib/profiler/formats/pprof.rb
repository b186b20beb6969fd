# frozen_string_literal: true

module Profiler
  module Formats
    # Gzipped pprof, the one format that can be loaded again.
    class Pprof
      def initialize(profile)
        @profile = profile
      end

      def render = @profile.to_pprof
    end
  end
end
