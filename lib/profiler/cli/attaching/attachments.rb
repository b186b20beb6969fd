# frozen_string_literal: true

require_relative "attachment"

module Profiler
  class CLI
    # The sessions of one `profiler attach`. It is a source of parts for a Window.
    class Attachments
      SEARCH_SECONDS = 1.0

      def self.open(choice, options)
        attachments = new(choice, options)
        attachments.start
        yield attachments
      ensure
        attachments&.stop
      end

      def initialize(choice, options)
        @choice = choice
        @options = options
        @parts = Thread::Queue.new
        @notes = Thread::Queue.new
        @attachments = []
        @next_search = Deadline.new(SEARCH_SECONDS)
      end

      # Raises Error unless at least one process is being sampled.
      def start
        failures = attach(@choice.first_targets)
        raise Error, failures.first if @attachments.empty?

        failures.each { |failure| @notes << failure }
      end

      # Call it often. It attaches to children that have started since the last search.
      def poll
        return unless @next_search.passed?

        @next_search.advance(SEARCH_SECONDS)
        ended, @attachments = @attachments.partition(&:over?)
        ended.each { |attachment| attachment.finish(@next_search) }
        attach(@choice.new_targets).each { |failure| @notes << failure }
      end

      def targets = @attachments.reject(&:over?).map(&:target)
      def pids = targets.map(&:pid)
      def over? = pids.empty? && !@choice.more_to_come?

      def stop
        deadline = Deadline.new(Attachment::ANSWER_SECONDS)
        @attachments.each(&:request_stop).each { |attachment| attachment.finish(deadline) }.clear
      end

      # Returns the parts that have arrived since the last call, oldest first.
      def take = drain(@parts)

      # Returns the messages for the user that have arrived since the last call.
      def take_notes = drain(@notes)

      private

      def drain(queue) = queue.size.times.filter_map { queue.pop }

      # Returns the failures' messages.
      def attach(targets)
        attached, errors = Target.ask_all(targets) { |target| Attachment.new(target, @options, @parts, @notes) }
        @attachments += attached.values
        errors.values.map(&:message)
      end
    end
  end
end
