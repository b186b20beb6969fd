# frozen_string_literal: true

module Profiler
  module Formats
    class Html
      # The distinct sets of labels, as pairs of strings, because JavaScript's numbers cannot hold a span id. A thread's
      # id is replaced by a key into the page's `threads`. The key stays the same from one live update to the next,
      # while the title changes when the thread is named or the program forks.
      class LabelSets
        # Thread ids differ from one run to the next, so a diff identifies threads `by_name` alone.
        def initialize(profile, by_name:)
          threads = profile.threads
          @by_name = by_name
          @names = threads.to_h { |thread| [[thread.pid, thread.id], thread.name] }
          @many_processes = threads.uniq(&:pid).size > 1
          @ids = {}
          @titles = {}
        end

        def id(labels) = @ids[labels.except(Labels::END_TIMESTAMP, Report::Scope::LEFT_OUT)] ||= @ids.size

        def to_h
          sets = @ids.keys.map { |labels| pairs(labels) }
          { labelSets: sets, threads: @titles.to_a }
        end

        def thread_key(pid, id, name = nil)
          if @by_name || id.nil?
            (name || (id && "unnamed"))&.to_s&.tap { |key| @titles[key] = key }
          else
            [*pid, id].join("-").tap { |key| @titles[key] ||= title(pid, id) }
          end
        end

        private

        def title(pid, id) = "#{@names[[pid, id]] || "thread"} ##{id}#{" (pid #{pid})" if @many_processes && pid}"

        def pairs(labels)
          key = thread_key(labels[Labels::PID], labels[Labels::THREAD_ID], labels[Labels::THREAD_NAME])
          labels.merge(Labels::THREAD_ID => key).compact.transform_values(&:to_s).to_a
        end
      end
    end
  end
end
