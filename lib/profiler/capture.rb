# frozen_string_literal: true

require_relative "output"
require_relative "session"

module Profiler
  # A session, and the file or IO that its last profile goes to.
  class Capture
    # Checks everything, so that a mistake shows before the work starts.
    def initialize(out: nil, format: nil, **options)
      raise ArgumentError, "unknown option :lenient" if options.key?(:lenient)

      @output = Output.new(out, format) unless out.nil?
      format = @output&.format || Formats.resolve("", format)
      @session = Session.new(Options.new(timeline: format == :firefox, **options))
    end

    def start = @session.start
    def flush = @session.flush
    def writes? = !@output.nil?

    # Nil in a forked child, which must not write over its parent's file.
    def stop
      @session.stop&.tap { |profile| write(profile) }
    end

    # For a block whose session did not last to its end, as in a forked child.
    def empty_profile = @session.empty_profile

    private

    # The caller still gets the profile, so nothing is lost.
    def write(profile)
      @output&.write(profile)
    rescue Error => e
      Log.failure(e.message)
    end
  end
  private_constant :Capture
end
