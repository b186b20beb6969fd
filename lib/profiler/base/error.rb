# frozen_string_literal: true

module Profiler
  # The base of the errors that this gem raises, other than ArgumentError for a wrong argument.
  class Error < StandardError; end
end
