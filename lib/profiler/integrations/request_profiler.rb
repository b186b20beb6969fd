# frozen_string_literal: true

require_relative "../../profiler"
require_relative "profiled_request"

module Profiler
  # Rack middleware that answers a request that has `?profiler=FORMAT` with its own profile, if `permit` agrees.
  class RequestProfiler
    PARAMETER = /(?:\A|&)profiler(?:=([^&]*))?(?:&|\z)/
    # The content type of each format, and a file name for those that are downloaded.
    FORMATS = {
      html: ["text/html; charset=utf-8", nil],
      text: ["text/plain; charset=utf-8", nil],
      folded: ["text/plain; charset=utf-8", nil],
      pprof: ["application/octet-stream", "request.pb.gz"],
      firefox: ["application/octet-stream", "request.firefox.json"],
      speedscope: ["application/octet-stream", "request.speedscope.json"]
    }.freeze
    HEADERS = { "cache-control" => "no-store", "x-content-type-options" => "nosniff" }.freeze

    def initialize(app, permit:, **options)
      raise ArgumentError, "permit must respond to call, not #{permit.inspect}" unless permit.respond_to?(:call)
      raise ArgumentError, "out and format are chosen by the request" if options.key?(:out) || options.key?(:format)

      @app = app
      @permit = permit
      @options = { interval_ms: 1, threads: :current, fibers: :current, **options }
      Options.new(**@options)
    end

    def call(env)
      asked = PARAMETER.match(env["QUERY_STRING"].to_s.b)
      return @app.call(env) unless asked && permitted?(env)

      name = asked[1].to_s.downcase
      format = ["", "1", "true"].include?(name) ? :html : FORMATS.keys.find { |known| known.name == name }
      return profile(env, format) if format

      respond(env, 400, { "content-type" => "text/plain" }, "profiler must be one of #{FORMATS.keys.join(", ")}\n")
    end

    private

    def permitted?(env)
      @permit.call(env)
    rescue StandardError => e
      Log.once(:rack_permit, "permit raised, so the request was not profiled: #{e.class}: #{e.message}")
      false
    end

    def profile(env, format)
      request = ProfiledRequest.new(env, format, @options)
      text = request.run(@app)
      type, file = FORMATS.fetch(format)
      headers = { "content-type" => type, "x-profiled-status" => request.status&.to_s,
                  "content-disposition" => file && %(attachment; filename="#{file}") }.compact
      text ? respond(env, 200, headers, text) : [200, headers.merge(HEADERS), request]
    end

    def respond(env, status, headers, text)
      [status, headers.merge(HEADERS, "content-length" => text.bytesize.to_s),
       env["REQUEST_METHOD"] == "HEAD" ? [] : [text]]
    end
  end
  private_constant :RequestProfiler
end
