# frozen_string_literal: true

# The profilers under test, behind one interface. A process loads only one of them.
#
#   start(interval_ms:, mode: nil)   `mode` is :cpu or :wall, for those that measure one at a time
#   stop
#   write(path)                      what was last recorded, in the profiler's usual format
#   each_sample                      yields the frames' names from the leaf, then CPU and wall nanoseconds
#   each_cpu_stack                   yields [name, file, line] of each frame from the leaf, then a weight; only some
#   start_heap(**options)            starts in the mode that measures live memory; only some
#   each_live_stack                  after that, yields the frames' names from the leaf, then live bytes
#   modes                            the runs that it takes to get both kinds of time
module Contenders
  TITLES = {
    "none" => "None", "ours" => "Profiler", "stackprof" => "StackProf", "vernier" => "Vernier", "rperf" => "rperf",
    "pf2" => "Pf2", "datadog" => "Datadog"
  }.freeze
  NAMES = TITLES.keys.freeze
  PEERS = (NAMES - %w[none ours]).freeze

  def self.load(name)
    require_relative "../contenders/#{name}"
    const_get(name.capitalize, false).new
  end
end
