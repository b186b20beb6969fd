# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # The distinct sets of labels, as pairs of text: JavaScript's numbers cannot hold a span id.
      # A thread's id and name become one label, whose value is the thread's title.
      class LabelSets
        # Ids mean nothing from one run to the next, so a diff knows threads `by_name` alone.
        def initialize(profile, by_name:)
          threads = profile.threads
          @by_name = by_name
          @names = threads.to_h { |thread| [[thread.pid, thread.id], thread.name] }
          @many_processes = threads.uniq(&:pid).size > 1
          @ids = {}
        end

        def id(labels) = @ids[labels.except(Labels::END_TIMESTAMP)] ||= @ids.size
        def to_a = @ids.keys.map { |labels| pairs(labels) }

        def thread_title(pid, id, name = nil)
          return (name || (id && "unnamed"))&.to_s if @by_name || id.nil?

          "#{@names[[pid, id]] || "thread"} ##{id}#{" (pid #{pid})" if @many_processes && pid}"
        end

        private

        def pairs(labels)
          title = thread_title(labels[Labels::PID], labels[Labels::THREAD_ID], labels[Labels::THREAD_NAME])
          labels.except(Labels::THREAD_NAME).merge(Labels::THREAD_ID => title).compact.transform_values(&:to_s).to_a
        end
      end
    end
  end
end
