# frozen_string_literal: true

require_relative "../../profile/documents/facts"
require_relative "../topic"

module Profiler
  module Report
    module Topics
      # Notes on costs of the VM and the machine, which show in no single row.
      class Runtime < Topic
        NOTABLE_SHARE = 0.1
        NOTABLE_LINE_SHARE = 0.25
        # A shorter time is only a sample or two.
        NOTABLE_NS = 20_000_000
        MOST_PROGRAMS_NAMED = 8
        RAISING = /\A(?:\(raising an exception\)|Kernel[#.](?:raise|fail))\z/
        SPRING_CLIENT = /\ASpring::Client::Run#/

        def to_h = { unprofiled_cpu_ns: unprofiled_ns.nonzero? }
        def notes = [spring, unprofiled, programs, garbage_collection, raising, gvl_wait, cpu_wait].compact

        private

        def states = @states ||= busy.group_by(Labels::STATE) { |labels| labels[Labels::STATE] }.sums

        def unprofiled_ns = Documents::Facts.of(all.profile, "unprofiled cpu").sum(&:to_i)

        def unprofiled
          seen_ns = all.profile.totals[:cpu].to_i
          missing_ns = unprofiled_ns
          return if missing_ns <= NOTABLE_SHARE * (seen_ns + missing_ns)

          Note.new("The command used #{Units.duration(seen_ns + missing_ns)} of CPU time, and this profile has " \
                   "#{Units.duration(seen_ns)} of it. The rest is Ruby's start and exit, and child " \
                   "processes that were not profiled, such as those that are not Ruby.", CAVEAT)
        end

        def spring
          return if all.frames.none? { |frame| SPRING_CLIENT.match?(frame.name) }

          Note.new("This is Spring's client. The work ran in Spring's server, which is not in the profile. " \
                   "Run the command without `spring`.", CAVEAT)
        end

        def programs
          names = busy.group_by(Labels::PROCESS_NAME) { |labels| labels[Labels::PROCESS_NAME]&.to_s }.sums.keys.sort
          return if names.size < 2

          Note.new("This adds up #{names.size} programs (#{names.first(MOST_PROGRAMS_NAMED).join(", ")}). " \
                   "Pick one with --label \"#{Labels::PROCESS_NAME}=#{names.first}\".", CAVEAT)
        end

        def garbage_collection
          type = busy.profile.totals.key?(:cpu) ? :cpu : :wall
          note(States::GC, type, [States::RUNNING, States::GC]) do |share, whole|
            collecting = busy.where(Labels::STATE) { |labels| labels[Labels::STATE] == States::GC }
            cause = main_line(collecting, type) { |place, part| "; #{place} sets off #{part} of that" }
            "Garbage collection takes #{share} of the #{whole} of CPU time#{cause}."
          end
        end

        def raising
          own = busy.having(:cpu).group_by_site(->(frame) { RAISING.match?(frame.name) }) { |site| !site.frame.nil? }
          share_note(own.totals[:cpu], busy.totals[:cpu]) do |percent, whole|
            cause = main_line(own, :cpu) { |place, part| "; #{part} of that is at #{place}" }
            "Raising exceptions takes #{percent} of the #{whole} of CPU time#{cause}. Each one builds a backtrace."
          end
        end

        def main_line(selection, type)
          line = application.lines(selection, type, 1).dig(true, 0)
          yield Caption.line(line), percent(line[:share]) if line && line[:share] >= NOTABLE_LINE_SHARE
        end

        def gvl_wait
          note(States::GVL_WAIT, :wall, states.keys - [States::FIBER_WAIT]) do |share, whole|
            "Threads wait for the GVL for #{share} of their #{whole} of busy time. " \
              "More threads will not help; less CPU time will."
          end
        end

        def cpu_wait
          note(States::CPU_WAIT, :wall, states.keys - [States::FIBER_WAIT]) do |share, whole|
            "Threads wait for a core for #{share} of their #{whole} of busy time. " \
              "The cores that they may use are busy, or their CPU quota is used up."
          end
        end

        def note(state, type, among, &)
          time_ns = states.dig(state, type).to_i
          share_note(time_ns, [among.sum { |each| states.dig(each, type).to_i }, time_ns].max.to_i, &)
        end

        def share_note(time_ns, whole_ns)
          return if time_ns < [NOTABLE_NS, NOTABLE_SHARE * whole_ns].max

          Note.new(yield(percent(time_ns.fdiv(whole_ns)), Units.duration(whole_ns)), share_of_run(time_ns))
        end

        def percent(share) = "#{(100 * share).round}%"
      end
    end
  end
end
