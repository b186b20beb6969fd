# frozen_string_literal: true

require_relative "../../profile/labels"

module Profiler
  module Formats
    class Firefox
      # The colours of frames. The viewer takes the first grey one as its default.
      module Categories
        COLORS = { "Other" => "grey", "Ruby" => "yellow", "Native" => "blue", "GC" => "orange",
                   "Blocked" => "lightblue", "Waiting for GVL" => "red", "Waiting for CPU" => "purple" }.freeze
        LIST = COLORS.map { |name, color| { name:, color:, subcategories: ["Other"] } }.freeze
        RUBY = 1
        NATIVE = 2
        GC = 3
        BLOCKED = 4
        GVL = 5
        CPU_WAIT = 6
        BY_STATE = { States::GC => GC, States::BLOCKED => BLOCKED, States::GVL_WAIT => GVL,
                     States::CPU_WAIT => CPU_WAIT, States::FIBER_WAIT => BLOCKED }.freeze

        def self.of_frame(frame) = frame.native? || frame.file.empty? ? NATIVE : RUBY
        def self.of_state(sample) = BY_STATE[sample.labels[Labels::STATE].to_s]
      end
    end
  end
end
