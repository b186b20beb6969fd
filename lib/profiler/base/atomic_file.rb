# frozen_string_literal: true

module Profiler
  # Replaces a file in one step, so that a reader sees the old bytes or the new ones, and a failure leaves the old.
  module AtomicFile
    # A symbolic link is followed, and an existing file keeps its permissions. Raises SystemCallError.
    def self.write(path, bytes)
      target = File.realdirpath(path)
      # Random.bytes would advance the program's random sequence, and Random.urandom can need a file descriptor.
      draft = File.join(File.dirname(target), ".profiler-#{Random.new.bytes(8).unpack1("H*")}.tmp")
      File.open(draft, "wbx") do |file|
        file.chmod(File.stat(target).mode & 0o777) if File.file?(target)
        file.write(bytes)
      end
      File.rename(draft, target)
    ensure
      File.unlink(draft) if draft && File.exist?(draft)
    end
  end
  private_constant :AtomicFile
end
