# frozen_string_literal: true

require_relative "core_hooks"

module Profiler
  # Holds one file descriptor, so that a profile can still be written once the program has used up all the others.
  class SpareDescriptor
    @held = {}
    CoreHooks.after_fork { held.dup.each_key(&:release) }

    class << self
      attr_reader :held
    end

    # We hold a pipe because it has an inode of its own, by which `release` can tell it from any other file.
    def hold
      pipe, writer = Real::IO.pipe
      writer.close
      pipe.autoclose = false
      SpareDescriptor.held[self] = [pipe, pipe.stat]
    rescue SystemCallError
      nil # No descriptor is free now, but one may be by the time of the write.
    end

    # The program may have closed our descriptor and reused its number, so close it only if it is still our pipe.
    def release
      pipe, original = SpareDescriptor.held.delete(self)
      return unless pipe && original && pipe.stat.then { |now| now.dev == original.dev && now.ino == original.ino }

      pipe.autoclose = true
      pipe.close
    rescue SystemCallError, IOError
      nil # The program has closed it.
    end
  end
  private_constant :SpareDescriptor
end
