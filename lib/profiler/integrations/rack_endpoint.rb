# frozen_string_literal: true

module Profiler
  # Names a Rack request. Clients choose the method and the path, so neither is taken as it comes:
  # that would give endless names, with ids and tokens in them.
  module RackEndpoint
    KEY = "profiler.endpoint"
    METHODS = %w[GET HEAD POST PUT PATCH DELETE OPTIONS CONNECT TRACE].freeze
    WORD = /\A(?:[A-Za-z_.-]{1,32}|v\d{1,2})\z/
    PATH_BYTE_LIMIT = 1024
    SEGMENT_LIMIT = 6

    # The first name, which applies until the application has routed the request.
    def self.from_path(env) = "#{request_method(env)} #{path_pattern(env)}"

    # A better name once the application has returned, or nil. `status` is nil if it raised.
    def self.from_outcome(env, status)
      (env[KEY] || env["sinatra.route"])&.to_s || ("#{request_method(env)} (not found)" if status == 404)
    end

    def self.request_method(env)
      METHODS.find { |known| known == env["REQUEST_METHOD"] } || "OTHER"
    end

    def self.path_pattern(env)
      segments = (env["SCRIPT_NAME"].to_s.b + env["PATH_INFO"].to_s.b).slice(0, PATH_BYTE_LIMIT).to_s.split("/") - [""]
      pattern = segments.first(SEGMENT_LIMIT).map { |segment| WORD.match?(segment) ? segment : ":id" }
      pattern << "*" if segments.size > SEGMENT_LIMIT
      "/#{pattern.join("/")}".force_encoding(Encoding::UTF_8)
    end
    private_class_method :request_method, :path_pattern
  end
  private_constant :RackEndpoint
end
