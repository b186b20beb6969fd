# frozen_string_literal: true

module Profiler
  class CLI
    SUCCESS = 0
    FAILURE = 1
    USAGE = 2
    NOT_EXECUTABLE = 126
    NOT_FOUND = 127

    # The command line is wrong.
    class UsageError < Error; end

    # Exits in the way of a process that a signal killed.
    module Signalled
      SHELL_OFFSET = 128
      # Ruby keeps its own handlers for these.
      RESERVED = %w[SEGV BUS ILL FPE VTALRM].freeze

      class << self
        def status(name) = SHELL_OFFSET + Signal.list.fetch(name)

        # A shell stops a loop only if its child really died of the signal, so an exit status is the last resort.
        def pass_on(number)
          name = Signal.signame(number)
          if name && !RESERVED.include?(name)
            Process.setrlimit(:CORE, 0)
            Signal.trap(name, "SYSTEM_DEFAULT") unless name == "KILL"
            Process.kill(name, Process.pid)
          end
          SHELL_OFFSET + number
        end
      end
    end
  end
end
