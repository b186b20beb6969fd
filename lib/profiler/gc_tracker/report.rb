# frozen_string_literal: true

module Profiler
  module GCTracker
    # What the garbage collector did during one GCTracker.track block.
    # A pause stops every thread, so the first five members count all pauses. The `own_` members count those that
    # the tracking fiber set off.
    Report = Struct.new(:pauses, :total_pause_ns, :longest_pause_ns, :minor_collections, :major_collections,
                        :own_pauses, :own_pause_ns)
  end
end
