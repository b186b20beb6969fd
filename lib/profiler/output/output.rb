# frozen_string_literal: true

require_relative "../base/error"
require_relative "../base/native"
require_relative "../formats/formats"
require_relative "../profile/profile"
require_relative "path"
require_relative "stream"

module Profiler
  # Where a profile goes and in which format. The constructor checks both, so that a mistake shows
  # before profiling starts.
  class Output
    attr_reader :format

    def initialize(target, format = nil)
      @destination = destination_for(target)
      @format = Formats.resolve(target, format)
      @gzip = @format != :pprof && Formats.file_name(target).end_with?(".gz")
      reporting_failure { @destination.check }
    end

    def write(profile) = write_bytes(Formats.render(format, profile))
    def write_bytes(bytes) = reporting_failure { @destination.write(@gzip ? Native.gzip(bytes) : bytes) }
    def path? = @destination.is_a?(Path)
    def to_s = @destination.to_s

    # Whether a second write replaces the first, instead of appending to it.
    def replaceable? = @destination.replaceable?

    # Whether writing calls the program's own code, which can raise anything.
    def foreign? = @destination.foreign?

    private

    # A Pathname also has #write, and a File also has #to_path, so we tell them apart by #close.
    def destination_for(target)
      return Path.new(target) if target.is_a?(String) || (target.respond_to?(:to_path) && !target.respond_to?(:close))
      return Stream.new(target) if target.respond_to?(:write)

      raise ArgumentError, "the output must be a path or an IO, not #{target.inspect}"
    end

    def reporting_failure
      yield
    rescue SystemCallError, IOError => e
      raise Error, "cannot write the profile to #{@destination}: #{e.message.scrub.sub(/ @ .*/m, "")}"
    end
  end
  private_constant :Output

  # Adds `write` to the class in profile/profile.rb.
  class Profile
    # Without a `format`, the file's extension decides; pprof is the default.
    def write(path_or_io, format: nil)
      Output.new(path_or_io, format).write(self)
      self
    end
  end
end
