# frozen_string_literal: true

module Profiler
  VERSION = "0.3.0"
end
