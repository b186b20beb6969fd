# frozen_string_literal: true

require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/rack_body"
require_relative "integrations/rack_endpoint"
require_relative "integrations/rack_queue"
require_relative "integrations/request_profiler"
require_relative "worker/count_types"

module Profiler
  # Counts each request, and labels its samples with its endpoint.
  class RackMiddleware
    # The env key of the request's trace. It keeps a second middleware further in from counting the request again.
    TRACE = "profiler.trace"
    private_constant :TRACE

    # permit:  called with the env of a request that asks for its own profile. Without it, none may.
    # on_gc:   called after each request with its env and its GCTracker::Report.
    # profile: session options for the profiles that `permit` allows.
    def initialize(app, permit: nil, on_gc: nil, profile: {})
      raise ArgumentError, "on_gc must respond to call, not #{on_gc.inspect}" if on_gc && !on_gc.respond_to?(:call)

      @app = permit ? RequestProfiler.new(app, permit: permit, **profile) : app
      @on_gc = on_gc
      CountTypes.expect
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
      env[TRACE] ? call_named(env, env[TRACE]) : call_counted(env)
    end

    def call_counted(env)
      request = env[TRACE] = Context.start_request(RackEndpoint.from_path(env), RackQueue.waited_ns(env))
      wrapped = Context.within(request) { RackBody.wrap(call_named(env, request), request) }
    ensure
      env.delete(TRACE)
      Context.finish_request(request) if request && !wrapped
    end

    def call_named(env, request)
      response = @app.call(env)
      Context.fail_request(request) if response.is_a?(Array) && response.first.to_i >= 500
      response
    rescue Exception # rubocop:disable Lint/RescueException -- also a timeout or a LoadError, and it is raised again
      Context.fail_request(request)
      raise
    ensure
      request.endpoint = env[RackEndpoint::KEY] = RackEndpoint.from_outcome(env, response&.first) || request.endpoint
    end

    def deliver(on_gc, env, report)
      on_gc.call(env, report)
    rescue StandardError => e
      Log.once(:rack_on_gc, "on_gc raised #{e.class}: #{e.message}")
    end
  end
end
