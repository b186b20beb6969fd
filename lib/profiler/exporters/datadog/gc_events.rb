# frozen_string_literal: true

require_relative "../../report/selection"

module Profiler
  module Exporters
    class Datadog
      # Copies garbage collections to Datadog's timeline, which shows them on a thread of their own. They have no CPU or
      # wall time there, because that time stays with the thread that triggered them.
      module GCEvents
        LABELS = { Labels::THREAD_ID => "GC", Labels::THREAD_NAME => "Garbage Collection",
                   Labels::STATE => States::GC, "event" => "gc" }.freeze
        # What Ruby calls `gc_by` is Datadog's "gc cause". Its "gc reason" is `major_by`, which is not recorded.
        CAUSES = { "newobj" => "object allocation", "malloc" => "malloc()", "method" => "GC.start()",
                   "capi" => "rb_gc()" }.freeze
        RULES = { Labels::GC_REASON => { key: "gc cause", values: CAUSES },
                  Labels::GC_TYPE => Documents::Copy::UNCHANGED,
                  Labels::END_TIMESTAMP => Documents::Copy::UNCHANGED }.freeze

        # The target's last sample type must be the timeline.
        def self.copy(samples, target)
          events = samples.where(Labels::GC_DURATION) { |labels| labels[Labels::GC_DURATION].is_a?(Integer) }
          columns = [*samples.profile.sample_types.map { nil }, Labels::GC_DURATION]
          events.copy(target, columns:, by: Documents::Copy.new(labels: RULES, added_labels: LABELS))
        end
      end
    end
  end
end
