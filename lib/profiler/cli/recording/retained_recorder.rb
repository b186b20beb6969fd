# frozen_string_literal: true

require_relative "recorder"

module Profiler
  # Runs inside each process under `profiler run --retained`, and leaves its retained heap as it ends.
  class RetainedRecorder < Recorder
    def initialize(directory, options, settings)
      super
      pause_ns, bytes = settings.fetch("PROFILER_RETAINED").split
      @limits = { max_pause: pause_ns.to_i / 1e9, max_bytes: bytes.to_i }
    end

    # A session is needed only to say where the objects were allocated.
    def start
      return super if @options[:heap]

      Real::File.binwrite(unsaved_path, "") if Real::File.directory?(@directory)
    end

    # The program goes on in another image or process, which takes the heap at its own end.
    def checkpoint = guarded { save_last(nil) }

    def finish
      return unless Real::File.directory?(@directory)

      guarded { save_last(take) }
      guarded { @session&.stop }
    end

    private

    # The profile has no time in it.
    def keep_saving = nil

    def take
      RetainedHeap.take(**@limits)
    rescue Error => e
      Real::File.binwrite(Real::File.join(@directory, "#{Real.pid}.note"), "process #{Real.pid}: #{e.message}")
      nil
    end
  end
  private_constant :RetainedRecorder
end
