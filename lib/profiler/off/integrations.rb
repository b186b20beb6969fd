# frozen_string_literal: true

module Profiler
  # Passes each request on.
  class RackMiddleware
    def initialize(app, *)
      @app = app
    end

    def call(env)
      @app.call(env)
    end
  end

  # Runs each job.
  class SidekiqMiddleware
    def call(*)
      yield
    end
  end

  # Ignores each span.
  class SpanProcessor
    def initialize(*); end

    %i[on_start on_finish].each { |name| define_method(name) { |*| nil } }
    %i[force_flush shutdown].each { |name| define_method(name) { |*| 0 } } # OpenTelemetry's SUCCESS
  end
end
