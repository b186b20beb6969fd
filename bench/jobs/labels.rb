# frozen_string_literal: true

module Jobs
  # Microseconds of CPU for one call, the loop included, while a session runs.
  class Labels
    CALLS = 20_000

    def initialize(profiler)
      @profiler = profiler
    end

    def start(options:) = @profiler.start(**options)
    def with_labels = microseconds { Profiler.with_labels(tenant: "acme") { nil } }

    def with_trace
      microseconds { |call| Profiler.with_trace(root_span_id: call + 1, span_id: call + 2, endpoint: "GET") { nil } }
    end

    private

    def microseconds(&call) = Meter.cpu_of { CALLS.times(&call) } * 1e6 / CALLS
  end
end
