# frozen_string_literal: true

require "open3"
require "rbconfig"

module Contenders
  # Datadog's profiler alone, with a stub as its agent. It has no public way to pause or to hand over a profile, so this
  # drives its sampling worker. The first start fixes the interval.
  class Datadog
    SWITCHED_OFF = %w[
      DD_INSTRUMENTATION_TELEMETRY_ENABLED DD_REMOTE_CONFIGURATION_ENABLED DD_CRASHTRACKING_ENABLED DD_TRACE_ENABLED
      DD_TRACE_STARTUP_LOGS DD_RUNTIME_METRICS_ENABLED DD_HEALTH_METRICS_ENABLED
    ].freeze
    DEFAULT_INTERVAL_MS = 10

    def initialize
      @agent = IO.popen([RbConfig.ruby, File.expand_path("../support/agent_stub.rb", __dir__)], "r+")
      ENV.delete_if { |name, _| name.start_with?("DD_", "OTEL_") }
      ENV.update(SWITCHED_OFF.to_h { |name| [name, "false"] })
      ENV["DD_TRACE_AGENT_URL"] = "http://127.0.0.1:#{Integer(@agent.gets)}"
      require "datadog"
    end

    def modes = [:both]
    def write(path) = File.binwrite(path, @bytes)

    def start(interval_ms:, **)
      @worker ||= build_worker(interval_ms.ceil)
      @worker.start
      @worker.wait_until_running
    end

    def start_heap
      ENV.update("DD_PROFILING_ALLOCATION_ENABLED" => "true", "DD_PROFILING_EXPERIMENTAL_HEAP_ENABLED" => "true")
      start(interval_ms: DEFAULT_INTERVAL_MS)
    end

    def stop
      @worker.stop
      @bytes = @worker.prepare_serialize.serialize!._native_bytes
    end

    def each_sample = samples.each { yield _1.frames.map(&:name), *_1.values.values_at(:"cpu-time", :"wall-time") }
    def each_live_stack = samples.each { yield _1.frames.map(&:name), _1.values.fetch(:"heap-live-size") }

    private

    def samples
      require_relative "../../lib/profiler"
      pprof, = Open3.capture2("zstd", "--decompress", stdin_data: @bytes, binmode: true)
      Profiler::Profile.parse(pprof).samples
    end

    def build_worker(interval_ms)
      ::Datadog.configure do |settings|
        settings.logger.level = Logger::ERROR
        settings.profiling.enabled = true
        settings.profiling.advanced.experimental_cpu_sampling_interval_ms = interval_ms
      end
      ::Datadog::Profiling.wait_until_running
      profiler = ::Datadog.send(:components).profiler
      profiler.shutdown!(report_last_profile: false)
      profiler.send(:worker)
    end
  end
end
