# frozen_string_literal: true

module Contenders
  # No profiler. Its ratios show the noise.
  class None
    def start(**) = nil
    def stop = nil
    def write(_path) = nil
  end
end
