# frozen_string_literal: true

require_relative "../base/error"

module Profiler
  module Formats
    # Caps the size of an output. pprof stores a name once where other formats repeat it, so a small file can ask
    # for terabytes.
    class Budget
      MAX_BYTES = 1 << 30

      def initialize
        @bytes = 0
      end

      # Call it with an estimate before building that much output.
      def spend(bytes)
        @bytes += bytes
        raise Error, "the profile is over the limit of 1 GiB in this format; use pprof" if @bytes > MAX_BYTES
      end
    end
  end
end
