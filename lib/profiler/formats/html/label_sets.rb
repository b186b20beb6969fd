# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # The distinct sets of labels, as pairs of text: JavaScript's numbers cannot hold a span id.
      # A thread's id and name become one label, whose value is the thread's title.
      class LabelSets
        THREAD_ID = "thread id"
        THREAD_NAME = "thread name"

        # Ids mean nothing from one run to the next, so a diff knows threads `by_name` alone.
        def initialize(profile, by_name:)
          threads = profile.threads
          @by_name = by_name
          @names = threads.to_h { |thread| [[thread.pid, thread.id], thread.name] }
          @many_processes = threads.uniq(&:pid).size > 1
          @ids = {}
        end

        def id(labels) = @ids[labels.except("end_timestamp_ns")] ||= @ids.size
        def to_a = @ids.keys.map { |labels| pairs(labels) }

        def thread_title(pid, id, name = nil)
          return (name || (id && "unnamed"))&.to_s if @by_name || id.nil?

          "#{@names[[pid, id]] || "thread"} ##{id}#{" (pid #{pid})" if @many_processes && pid}"
        end

        private

        def pairs(labels)
          title = thread_title(labels["pid"], labels[THREAD_ID], labels[THREAD_NAME])
          labels.except(THREAD_NAME).merge(THREAD_ID => title).compact.map { |key, value| [key, value.to_s] }
        end
      end
      private_constant :LabelSets
    end
  end
end
