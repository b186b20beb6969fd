# frozen_string_literal: true

require_relative "../profiler"
require_relative "integrations/rack_endpoint"
require_relative "integrations/request_profiler"
require_relative "integrations/streamed_body"

module Profiler
  # Labels each request's samples with its endpoint.
  class RackMiddleware
    # permit:  called with the env of a request that asks for its own profile. Without it, none may.
    # on_gc:   called after each request with its env and its GCTracker::Report.
    # profile: session options for the profiles that `permit` allows.
    def initialize(app, permit: nil, on_gc: nil, profile: {})
      raise ArgumentError, "on_gc must respond to call, not #{on_gc.inspect}" if on_gc && !on_gc.respond_to?(:call)

      @app = permit ? RequestProfiler.new(app, permit:, **profile) : app
      @on_gc = on_gc
      GCTracker.enable if on_gc
    end

    def call(env)
      on_gc = @on_gc or return call_labelled(env)

      response = nil # : response?
      report = GCTracker.track { response = call_labelled(env) }
      deliver(on_gc, env, report) if report
      response
    end

    private

    def call_labelled(env)
      response = nil # : response?
      Profiler.with_trace(endpoint: RackEndpoint.from_path(env)) do |trace|
        response = @app.call(env)
      ensure
        trace.endpoint = env[RackEndpoint::KEY] = RackEndpoint.from_outcome(env, response&.first) || trace.endpoint
      end
      response && [response[0], response[1], StreamedBody.wrap(response[2], env[RackEndpoint::KEY])]
    end

    def deliver(on_gc, env, report)
      on_gc.call(env, report)
    rescue StandardError => e
      Log.once(:rack_on_gc, "on_gc raised #{e.class}: #{e.message}")
    end
  end
end
