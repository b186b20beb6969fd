# frozen_string_literal: true

module Profiler
  # A Rack body that does its work after the middleware has returned, and so needs its request's label again.
  class StreamedBody
    # Servers send arrays and files by faster routes, which a wrapper would hide.
    def self.wrap(body, endpoint)
      return body if body.respond_to?(:to_ary) || body.respond_to?(:to_path) || !body.respond_to?(:each)

      new(body, endpoint)
    end

    def initialize(body, endpoint)
      @body = body
      @endpoint = endpoint
    end

    def each(&)
      return @body.each unless block_given?

      Profiler.with_trace(endpoint: @endpoint) { @body.each(&) }
    end

    private

    def respond_to_missing?(name, _include_private) = @body.respond_to?(name)

    def method_missing(name, ...) = @body.respond_to?(name) ? @body.public_send(name, ...) : super
  end
  private_constant :StreamedBody
end
