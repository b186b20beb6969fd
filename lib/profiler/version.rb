# frozen_string_literal: true

module Profiler
  VERSION = "0.2.0"
end
