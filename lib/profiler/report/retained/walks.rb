# frozen_string_literal: true

require_relative "../units"

module Profiler
  module Report
    module Retained
      # Parses the comments that heap walks leave in a profile: the process, its compiled code, and any limit reached.
      class Walks
        CODE = /\Aretained heap: process (\d{1,10}) has (\d{1,19}) bytes of compiled code\z/
        PARTIAL = /\Aretained heap: partial, at the (time|memory) limit\z/
        OPTIONS = { "time" => "--max-pause", "memory" => "--max-bytes" }.freeze

        def initialize(profile)
          comments = profile.comments.map(&:scrub)
          @code = comments.filter_map { |comment| CODE.match(comment) }.to_h { [_1[1].to_i, _1[2].to_i] }
          @limits = comments.filter_map { |comment| comment[PARTIAL, 1] }
        end

        def pids = @code.keys
        def code_bytes = @code.values.sum
        def partial? = @limits.any?

        def caveat
          limit = @limits.first or return
          "The walk stopped at its limit of #{limit}, so it is partial: sizes are lower bounds, and holders may be " \
            "missing. #{OPTIONS.fetch(limit)} raises the limit."
        end
      end
    end
  end
end
