# frozen_string_literal: true

require_relative "../../runtime/retained_heap"
require_relative "attachment"

module Profiler
  class CLI
    # Fetches the retained heaps of other processes. It asks one at a time, so that a server's workers pause in turn.
    class RetainedHeaps
      # A process that was walked recently replies with how long to wait. Another client can get in first, so we retry.
      TRIES = 5

      def initialize(console, limits, quiet:)
        @console = console
        @limits = limits
        @quiet = quiet
      end

      # Returns the merged heaps of the processes that answer. Raises Error if none does.
      def take(targets)
        failures = [] #: Array[Error]
        profiles = targets.filter_map do |target|
          fetch(target)
        rescue Error => e
          failures << e
          nil
        end
        raise failures.first || Error.new("no profile: the process has ended") if profiles.empty?

        failures.each { |failure| @console.say(failure.message) }
        Profile.merge(profiles)
      end

      private

      def fetch(target)
        TRIES.times do
          kind, body = @console.progress("Walking the heap of process #{target.pid}") { ask(target) }
          return Profile.parse(body) unless kind == "later"

          seconds = body.to_f.clamp(0, Check::MAX_SECONDS)
          @console.say("process #{target.pid} has just been walked; waiting #{seconds.ceil} s") unless @quiet
          sleep(seconds)
        end
        raise Error, "process #{target.pid} is being walked by other clients; try again later"
      end

      # The timeout is longer than the pause, since the process must also finish a collection and encode the profile.
      def ask(target)
        connection = target.request("retained", @limits)
        pause = @limits.fetch(:max_pause, RetainedHeap::MAX_PAUSE_SECONDS)
        connection.read(pause + (3 * Attachment::ANSWER_SECONDS)) or raise Error, target.silence
      ensure
        connection&.close
      end
    end
  end
end
