# frozen_string_literal: true

require_relative "target"

module Profiler
  class CLI
    # The process that the user named and, with --children, its attachable descendants.
    class ProcessChoice
      attr_reader :pid

      def initialize(pid, children:)
        @pid = pid
        @children = children
        @known = []
      end

      # Raises Error if there are no targets. The parent need not be attachable: Puma's may never load the application.
      def first_targets
        ProcessTable.check(@pid)
        descendants = new_targets
        [Target.find(@pid), *descendants]
      rescue Error
        descendants&.any? ? descendants : raise
      end

      # Returns the descendants that earlier calls have not returned.
      def new_targets
        return [] unless @children

        all = Target.all
        @known &= all.map(&:pid)
        found = all.select { |target| !@known.include?(target.pid) && ProcessTable.descendant?(target.pid, @pid) }
        @known += found.map(&:pid)
        found
      end

      def more_to_come? = @children && ProcessTable.alive?(@pid)
    end
  end
end
