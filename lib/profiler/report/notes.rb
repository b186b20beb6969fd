# frozen_string_literal: true

require_relative "application"
require_relative "caption"
require_relative "metric"

module Profiler
  module Report
    # What matters in a profile and shows in no single row, each as a sentence.
    class Notes
      NOTABLE_SHARE = 0.1
      # Less than this is a sample or two.
      NOTABLE_NS = 20_000_000
      MOST_PROGRAMS_NAMED = 8

      # `busy` has no idle samples.
      def initialize(busy, application, queries)
        @busy = busy
        @application = application
        @queries = queries
        @states = busy.group_by(Labels::STATE) { |labels| labels[Labels::STATE] }.sums
      end

      def to_a = [programs, repeated_query, garbage_collection, gvl_wait, cpu_wait].compact

      private

      def programs
        names = @busy.group_by(Labels::PROCESS_NAME) { |labels| labels[Labels::PROCESS_NAME]&.to_s }.sums.keys.sort
        return if names.size < 2

        "This adds up #{names.size} programs (#{names.first(MOST_PROGRAMS_NAMED).join(", ")}). " \
          "Pick one with --label \"#{Labels::PROCESS_NAME}=#{names.first}\"."
      end

      def repeated_query
        query = @queries.find { |each| each[:n_plus_one] } or return
        place = " from #{Caption.line(query)}" if query[:file]
        "N+1: #{query[:endpoint]} runs one query #{Units.count(query[:per_request].round)} times a request#{place}."
      end

      def garbage_collection
        type = @busy.profile.totals.key?(:cpu) ? :cpu : :wall
        share = share_of(States::GC, type, [States::RUNNING, States::GC]) or return
        collecting = @busy.where(Labels::STATE) { |labels| labels[Labels::STATE] == States::GC }
        line = @application.lines(collecting, type, 1).dig(true, 0)
        if line && line[:share] >= 0.25
          cause = "; #{Caption.line(line)} sets off #{whole_percent(line[:share])} of that"
        end
        "Garbage collection takes #{share} of the CPU time#{cause}."
      end

      def gvl_wait
        share = share_of(States::GVL_WAIT, :wall, @states.keys - [States::FIBER_WAIT]) or return
        "Threads wait for the GVL for #{share} of their busy time. More threads will not help; less CPU time will."
      end

      def cpu_wait
        share = share_of(States::CPU_WAIT, :wall, @states.keys - [States::FIBER_WAIT]) or return
        "Threads wait for a core for #{share} of their busy time: the machine is crowded."
      end

      def share_of(state, type, among)
        time_ns = @states.dig(state, type).to_i
        whole_ns = among.sum { |each| @states.dig(each, type).to_i }
        whole_percent(time_ns.fdiv([whole_ns, time_ns].max)) if time_ns >= [NOTABLE_NS, NOTABLE_SHARE * whole_ns].max
      end

      def whole_percent(share) = "#{(100 * share).round}%"
    end
  end
end
