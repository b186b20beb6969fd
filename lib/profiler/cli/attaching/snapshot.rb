# frozen_string_literal: true

require_relative "../../report/units"
require_relative "../../report/waits"
require_relative "attachment"

module Profiler
  class CLI
    # Shows where each thread and waiting fiber of one process is, as text. Identical ones are shown once.
    class Snapshot
      # One stack, with the threads that are in it. For fibers, `threads` are their threads, and `number` counts fibers.
      Entry = Struct.new(:state, :labels, :frames, :threads, :number, :notes)

      OWN_LABELS = [Labels::THREAD_ID, Labels::THREAD_NAME, Labels::STATE, Labels::RACTOR_ID, "gvl"].freeze
      RUNNING = "running or waiting for the GVL"
      # Ruby does not report the state of a thread in another Ractor.
      PARALLEL = "in another Ractor"
      # The keys are the values of the label "gvl", which the threads of a stuck process have.
      GVL = { "held" => "holding the GVL", "awaited" => "waiting for the GVL" }.freeze
      ORDER = [*GVL.values, RUNNING, PARALLEL, States::BLOCKED, States::FIBER_WAIT].freeze
      NO_STACK = "Its stack is not known. Before Ruby 3.3 that needs exact samples, which are off in this process."
      WAITS_FOR_EVENTS = /(?:\A|[#.])(?:select|sleep|join|pop|deq|shift|accept|wait|wait2|waitpid2?)\z/
      NAMES_SHOWN = 5
      # The other session options say how to sample over time.
      OPTIONS = %i[threads max_depth signals exact].freeze

      def self.take(target, options)
        connection = target.request("snapshot", options.slice(*OPTIONS).merge(time_mode: :wall))
        read = -> { connection.read(Attachment::ANSWER_SECONDS) or raise Error, target.silence }
        kind, body = read.call
        return new(target.pid, Profile.parse(body), "") if kind == "stuck"

        new(target.pid, Profile.parse(read.call.last), body)
      ensure
        connection&.close
      end

      # `profile` is a thread dump (see ext/profiler/collect/thread_dump.c), and `running` is the body of the message
      # "running" of Attach::Protocol.
      def initialize(pid, profile, running)
        @pid = pid
        @profile = profile
        @running = running.split.grep(/\A\d+\z/).map(&:to_i)
        @waits = running.split.grep(/\A>/).map { |word| word.split(">").drop(1).map(&:to_i) }
      end

      def render(style)
        heading = style.heading("Process #{@pid}: #{ProcessTable.command(@pid)}")
        [[heading], *entries.map { |entry| lines(entry, style) }].map { |lines| "#{lines.join("\n")}\n" }.join("\n")
      end

      private

      # The dump's sample of a thread has no state. Other samples of threads only hold the brief time that the session
      # ran, so they are left out.
      def samples
        @profile.samples.select do |sample|
          next state(sample) == States::FIBER_WAIT if sample.labels.key?(Labels::STATE)

          sample.values.fetch(:samples).positive?
        end
      end

      def entries
        groups = samples.group_by { |sample| [state(sample), labels(sample), sample.frames, notes(sample)] }.values
        groups.map { |alike| entry(alike) }.sort_by { |entry| [*rank(entry), entry.number, entry.threads] }
      end

      # Idle threads come last. Within a state, threads that hold what others wait for come first.
      def rank(entry) = [idle?(entry) ? 1 : 0, ORDER.index(entry.state), entry.notes.any?(/\Aholds/) ? 0 : 1]

      def idle?(entry)
        entry.state == States::BLOCKED && entry.labels.empty? && entry.notes.empty? &&
          WAITS_FOR_EVENTS.match?(entry.frames.first&.name.to_s)
      end

      def notes(sample)
        return [] if state(sample) == States::FIBER_WAIT

        id = sample.labels[Labels::THREAD_ID]
        holders = @waits.select { |waiter, _| waiter == id }.map { |_, holder| names.fetch(holder, holder.to_s) }.uniq
        waiters = @waits.select { |_, holder| holder == id }.uniq.size
        waiting = Report::Units.plural(waiters, "thread waits", "threads wait")
        [("waits for #{awaited(sample)}, held by #{listed(holders.sort)}" if holders.any?),
         ("holds what #{waiting} for" if waiters.positive?)].compact
      end

      def awaited(sample)
        sample.frames.first&.name&.end_with?("sleep") ? "a pool's connection" : Report::Waits::LOCK
      end

      def names = @names ||= samples.to_h { |sample| [sample.labels[Labels::THREAD_ID], name(sample)] }
      def name(sample) = (sample.labels[Labels::THREAD_NAME] || sample.labels[Labels::THREAD_ID]).to_s
      def listed(names) = [*names.first(NAMES_SHOWN), *("..." if names.size > NAMES_SHOWN)].join(", ")

      def entry(alike)
        first = alike.fetch(0)
        number = alike.sum { |sample| sample.values.fetch(:samples) }
        Entry.new(state(first), labels(first), first.frames, alike.map { name(_1) }.uniq.sort, number, notes(first))
      end

      def labels(sample) = sample.labels.except(*OWN_LABELS)

      def state(sample)
        return States::FIBER_WAIT if sample.labels[Labels::STATE] == States::FIBER_WAIT
        return PARALLEL if sample.labels.key?(Labels::RACTOR_ID)

        GVL[sample.labels["gvl"].to_s] || (@running.include?(sample.labels[Labels::THREAD_ID]) ? RUNNING : States::BLOCKED)
      end

      def lines(entry, style)
        labels = entry.labels.map { |key, value| style.paint(Report::Style.escape("  #{key}: #{value}"), :cyan) }
        frames = entry.frames.map do |frame|
          next "    #{style.note(NO_STACK)}" if frame.name == "(between samples)"

          place = "  #{style.note("#{frame.file}:#{frame.line}")}" unless frame.file.empty?
          "    #{Report::Style.escape(frame.name)}#{place}"
        end
        notes = entry.notes.map { |note| style.paint(Report::Style.escape("  #{note}"), :red) }
        [style.heading(title(entry)), *labels, *notes, *frames]
      end

      def title(entry)
        noun, predicate = entry.state == States::FIBER_WAIT ? ["fiber", "waiting, on"] : ["thread", "#{entry.state}:"]
        "#{Report::Units.plural(entry.number, noun)} #{predicate} #{listed(entry.threads)}"
      end
    end
  end
end
