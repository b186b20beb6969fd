# frozen_string_literal: true

# Cleans up after a process that a spec started with `pgroup: true`.
module ProcessGroup
  def self.kill(pid)
    Process.kill("KILL", -pid)
  rescue Errno::ESRCH
    nil # It has already ended.
  end
end
