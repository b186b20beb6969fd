# frozen_string_literal: true

require_relative "../../report/units"
require_relative "attachment"

module Profiler
  class CLI
    # Where each thread and waiting fiber of one process is, as text. Those that are alike are shown once.
    class Snapshot
      # One stack, with the threads that are at it. For fibers, those are their threads, and `number` counts fibers.
      Entry = Struct.new(:state, :labels, :frames, :threads, :number)

      OWN_LABELS = [Labels::THREAD_ID, Labels::THREAD_NAME, Labels::STATE, Labels::RACTOR_ID].freeze
      RUNNING = "running or waiting for the GVL"
      # Ruby tells us the state of no such thread.
      PARALLEL = "in another Ractor"
      ORDER = [RUNNING, PARALLEL, States::BLOCKED, States::FIBER_WAIT].freeze
      NAMES_SHOWN = 5
      # The other session options say how to sample over time.
      OPTIONS = %i[threads max_depth signals exact].freeze

      def self.take(target, options)
        connection = target.request("snapshot", options.slice(*OPTIONS).merge(time_mode: :wall))
        running, pprof = Array.new(2) do
          (connection.read(Attachment::ANSWER_SECONDS) or raise Error, target.silence).last
        end
        new(target.pid, Profile.parse(pprof.to_s), running.to_s.split.map(&:to_i))
      ensure
        connection&.close
      end

      # `profile` is a dump (see ext/profiler/collect/thread_dump.c), and `running` holds thread ids.
      def initialize(pid, profile, running)
        @pid = pid
        @profile = profile
        @running = running
      end

      def render(style)
        heading = style.heading("Process #{@pid}: #{ProcessTable.command(@pid)}")
        [[heading], *entries.map { |entry| lines(entry, style) }].map { |lines| "#{lines.join("\n")}\n" }.join("\n")
      end

      private

      # A thread's own sample has no state. Those that have one hold the moment of time that the session lasted.
      def samples
        @profile.samples.select { |sample| !sample.labels.key?(Labels::STATE) || state(sample) == States::FIBER_WAIT }
      end

      def entries
        groups = samples.group_by { |sample| [state(sample), labels(sample), sample.frames] }.values
        groups.map { |alike| entry(alike) }.sort_by { |entry| [ORDER.index(entry.state), entry.number, entry.threads] }
      end

      def entry(alike)
        first = alike.fetch(0)
        names = alike.map { |sample| (sample.labels[Labels::THREAD_NAME] || sample.labels[Labels::THREAD_ID]).to_s }
        number = alike.sum { |sample| sample.values.fetch(:samples) }
        Entry.new(state(first), labels(first), first.frames, names.uniq.sort, number)
      end

      def labels(sample) = sample.labels.except(*OWN_LABELS)

      def state(sample)
        return States::FIBER_WAIT if sample.labels[Labels::STATE] == States::FIBER_WAIT
        return PARALLEL if sample.labels.key?(Labels::RACTOR_ID)

        @running.include?(sample.labels[Labels::THREAD_ID]) ? RUNNING : States::BLOCKED
      end

      def lines(entry, style)
        labels = entry.labels.map { |key, value| style.paint(Report::Style.escape("  #{key}: #{value}"), :cyan) }
        frames = entry.frames.map do |frame|
          place = "  #{style.note("#{frame.file}:#{frame.line}")}" unless frame.file.empty?
          "    #{Report::Style.escape(frame.name)}#{place}"
        end
        [style.heading(title(entry)), *labels, *frames]
      end

      def title(entry)
        names = [*entry.threads.first(NAMES_SHOWN), *("..." if entry.threads.size > NAMES_SHOWN)].join(", ")
        noun, predicate = entry.state == States::FIBER_WAIT ? ["fiber", "waiting, on"] : ["thread", "#{entry.state}:"]
        "#{Report::Units.plural(entry.number, noun)} #{predicate} #{names}"
      end
    end
  end
end
