# frozen_string_literal: true

require "pf2"
require "pf2/reporter"

module Contenders
  # Pf2, which takes whole milliseconds.
  class Pf2
    def modes = %i[cpu wall]
    def stop = @profile = ::Pf2.stop
    def write(path) = File.binwrite(path, ::Pf2::Reporter::Pprof.new(@profile).emit)

    def start(interval_ms:, mode: :cpu)
      @interval_ms = interval_ms.ceil
      ::Pf2.start(interval_ms: @interval_ms, time_mode: mode)
    end

    def each_sample
      names = @profile[:locations].map { |location| @profile.dig(:functions, location[:function_index], :name).to_s }
      time_ns = @interval_ms * 1_000_000
      @profile[:samples].each { |sample| yield names.values_at(*sample[:stack]), time_ns, time_ns }
    end
  end
end
