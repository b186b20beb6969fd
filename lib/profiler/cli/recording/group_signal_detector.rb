# frozen_string_literal: true

module Profiler
  class CLI
    # Tells a signal sent to the whole process group, such as Ctrl-C, from one sent to this process alone. The command
    # has had the first kind already, and a second copy would make RSpec or Puma quit without cleaning up. Ruby does
    # not say who sent a signal, so an idle `cat` sits in the group, and dies of whatever the group gets.
    class GroupSignalDetector
      def initialize
        @cat = start_cat
      end

      def signalled?
        return false if alive?

        close
        @cat = start_cat
        true
      end

      def close = @cat.close

      private

      def start_cat = IO.popen(["cat"], "r+b", rlimit_core: 0) # steep:ignore UnresolvedOverloading

      # A process with a fatal signal pending cannot answer, even if it has not died yet.
      def alive?
        @cat.syswrite(".")
        !@cat.read(1).nil?
      rescue Errno::EPIPE
        false
      end
    end
  end
end
