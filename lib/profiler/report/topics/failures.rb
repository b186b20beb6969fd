# frozen_string_literal: true

require_relative "../deaths"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # The processes that were killed or crashed.
      class Failures < Topic
        SHOWN = 3

        def to_h = { deaths: }

        def notes
          earlier = "#{Units.plural(deaths.size - SHOWN, "more process",
                                    "more processes")} died before; --json lists all."
          [*deaths.first(SHOWN), (earlier if deaths.size > SHOWN)].compact.map { |text| Note.new(text, FAILURE) }
        end

        private

        def deaths = @deaths ||= Deaths.sentences(all.profile)
      end
    end
  end
end
