# frozen_string_literal: true

require_relative "recorder"

module Profiler
  # Runs inside each process under `profiler run --retained`, and saves its retained heap when it exits.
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

    # After `exec` or `Process.daemon` the program continues, and its heap is taken when it finally exits.
    def checkpoint = guarded { save_last(nil) }

    def finish
      return unless Real::File.directory?(@directory)

      guarded { save_last(take) }
      guarded { @session&.stop }
    end

    private

    # A retained heap is taken once, so there is nothing to save periodically.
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
