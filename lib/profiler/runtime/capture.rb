# frozen_string_literal: true

require_relative "../output/output"
require_relative "session"
require_relative "spare_descriptor"

module Profiler
  # A session, and the file or IO that its last profile goes to.
  class Capture
    # Validates all arguments, so that a mistake shows before profiling starts.
    def initialize(out: nil, format: nil, **options)
      raise ArgumentError, "unknown option :lenient" if options.key?(:lenient)

      @output = Output.new(out, format) unless out.nil?
      format = @output&.format || Formats.resolve("", format)
      @session = Session.new(Options.new(timeline: format == :firefox, **options))
      @sending = @unfinished = false
      @spare = SpareDescriptor.new if @output&.path?
    end

    def start
      @session.start
      @spare&.hold
    end

    def flush = @session.flush
    def writes? = !@output.nil?

    # Returns the last profile. Returns nil in a forked child, which must not overwrite its parent's file.
    def stop
      output = @output or return @session.stop

      @session.stop { |profile| write(output, profile) }
    ensure
      @spare&.release
      Log.failure("writing the profile to #{output} was cut short") if @unfinished
    end

    # This is the result for a block whose session ended early, as in a forked child.
    def empty_profile = @session.empty_profile

    private

    # A failed write is only logged, because the caller still gets the profile. Log.contain defers interrupts, so it is
    # not used for a path or an IO, where a write can block for ever.
    def write(output, profile)
      @spare&.release
      @unfinished = true
      # After an interrupt, a file is written again. A stream is not, because it may already have taken
      # some of the bytes.
      return if @sending && !output.replaceable?

      output.foreign? ? Log.contain("cannot write the profile") { deliver(output, profile) } : deliver(output, profile)
      @unfinished = false
    end

    def deliver(output, profile)
      bytes = Formats.render(output.format, profile)
      @sending = true
      output.write_bytes(bytes)
    rescue Error => e
      Log.failure(e.message)
    rescue EncodingError, NoMemoryError => e
      Log.failure("cannot write the profile: #{e.message} (#{e.class})")
    end
  end
  private_constant :Capture
end
