# frozen_string_literal: true

module Profiler
  # Replaces a file atomically: a reader sees either the old contents or the new, and a failure leaves the old.
  module AtomicFile
    # A symbolic link is followed, and an existing file keeps its permissions. Raises SystemCallError.
    def self.write(path, bytes)
      target = Real::File.realdirpath(path)
      # Random.bytes would advance the program's random sequence, and Random.urandom can need a file descriptor.
      draft = "#{Real::File.dirname(target)}/.profiler-#{Real::Random.new.bytes(8).unpack1("H*")}.tmp"
      mode = Real::File.stat(target).mode & 0o777 if Real::File.file?(target)
      Real::File.binwrite(draft, bytes, mode: "wbx", perm: mode || 0o666) # steep:ignore UnexpectedKeywordArgument
      Real::File.chmod(mode, draft) if mode
      Real::File.rename(draft, target)
    ensure
      Real::File.delete(draft) if draft && Real::File.exist?(draft)
    end
  end
  private_constant :AtomicFile
end
