# frozen_string_literal: true

module Profiler
  class Profile
    # The input cannot be read as a profile.
    class FormatError < Error; end
  end
end
