# frozen_string_literal: true

require_relative "wait"

module Profiler
  module Report
    class Idle
      # A thread that joins another waits for as long as that one works, so the same time appears twice. This finds the
      # less informative of the two, which reports leave out. The other is always kept.
      class SharedWaits
        # A wait is left out only if other threads account for at least this share of it.
        LEAST_COVER = 0.9

        # `waits` is grouped by Wait. Neither it nor `busy` includes the waits for work.
        def initialize(busy, application, waits)
          @application = application
          @found = {}
          @own = busy - waits.regroup_by { |wait| wait.for_threads? || wait.fiber? }
          all = waits.sums.keys # : Array[Wait]
          joins, others = all.reject(&:fiber?).partition(&:for_threads?)
          find(joins, others)
        end

        def include?(wait) = @found.key?(wait)

        private

        def find(joins, others)
          direct, in_library = joins.partition { |wait| wait.frame ? wait.call == wait.leaf : wait.main? }
          find_helpers(others, in_library)
          in_library.group_by(&:file).each { |file, own| cover(own, application_time_under(file)) }
          direct.group_by(&:pid).each { |pid, own| cover(own, time_in(pid, others, in_library)) }
        end

        # Finds helper threads, such as those in which Open3 reads a child's output. We keep the join instead, because
        # its stack has the application's line.
        def find_helpers(waits, joins)
          joining = joins.group_by { [_1.pid, _1.file] }.transform_values { Idle.time_by_thread(_1) }
          waits.reject { |wait| wait.frame || wait.main? || wait.stackless? }.each do |wait|
            longest_ns = joining[[wait.pid, wait.file]]&.then { |times| times.except(wait.thread).values.max }
            @found[wait] = true if longest_ns.to_i >= LEAST_COVER * wait.time_ns
          end
        end

        def cover(joins, time_by_thread)
          total_ns = time_by_thread.values.sum
          joins.reject(&:in_work?).group_by(&:thread).each do |thread, own|
            others_ns = total_ns - time_by_thread.fetch(thread, 0)
            own.each { |wait| @found[wait] = true } if others_ns >= LEAST_COVER * own.sum(&:time_ns)
          end
        end

        def by_thread = @by_thread ||= @own.group_by(Labels::PID, Labels::THREAD_ID) { Labels.thread_key(_1) }
        def wall(selection) = selection.sums.transform_values { |sums| sums[:wall] }

        # A library that joins its threads or forks is on their stacks too, so its file identifies the work
        # that it waits for.
        def application_time_under(file)
          under = by_thread.group_by_site(->(frame) { frame.file == file }) { |site| site.group if site.frame }
          wall(under.group_by_site(@application) { |site| site.group if site.frame })
        end

        # Returns each thread's time in one process. A library's join counts even if it is left out itself, because it
        # stands for work that may be in another process.
        def time_in(pid, waits, joins)
          helping = Idle.time_by_thread(waits.select { |wait| include?(wait) })
          times = wall(by_thread).merge(Idle.time_by_thread(joins)) { |_, own, joining| own + joining }
          times.select { |thread, _| thread.first == pid }.to_h { |thread, own| [thread, own - helping[thread].to_i] }
        end
      end
    end
  end
end
