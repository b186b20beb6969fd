# frozen_string_literal: true

module Profiler
  # A Rack body that may do its work after the middleware has returned. That work belongs to its request, which ends
  # once the body has been read or closed.
  class RackBody
    # Servers choose how to send a body by which of these it has.
    READERS = %i[each call to_ary].freeze
    HIJACK = "rack.hijack"

    # The response for the server. `request` is the trace to finish.
    def self.wrap(response, request)
      status, headers, body = response
      # A tracing middleware further in leaves its span open until the body is closed.
      trace = Context.current_trace || request
      hijack = headers[HIJACK] if headers.is_a?(Hash)
      return [status, headers.merge(HIJACK => new(hijack, request, trace)), new(body, request, trace)] if hijack
      return [status, headers, new(body, request, trace)] unless known_by_class?(body)

      Context.finish_request(request)
      response
    end

    # Puma and Falcon send these by routes of their own, which a wrapper would hide.
    def self.known_by_class?(body)
      body.nil? || body.is_a?(Array) || body.is_a?(File) ||
        (defined?(::Protocol::HTTP::Body::Readable) && body.is_a?(::Protocol::HTTP::Body::Readable))
    end
    private_class_method :known_by_class?

    def initialize(body, request, trace)
      @body = body
      @request = request
      @trace = trace
    end

    # `to_ary` closes the body, so it cannot be read again.
    def each(&) = block_given? ? finishing { (@parts || @body).each(&) } : enum_for(:each)

    def call(stream) = finishing { @body.call(stream) }

    # Rails 7 has no Array to give for a body that streams, and then the server goes on to call `each`.
    def to_ary
      parts = Context.within(@trace) { @body.to_ary }
      parts.is_a?(Array) ? finishing { @parts = parts } : parts
    end

    def close = finishing { @body.close if @body.respond_to?(:close) }

    def respond_to?(name, *) = READERS.include?(name.to_sym) ? @body.respond_to?(name) : super

    private

    def finishing
      Context.within(@trace) { |_trace| yield }
    ensure
      Context.finish_request(@request)
    end

    def respond_to_missing?(name, _include_private) = @body.respond_to?(name)

    def method_missing(name, ...) = @body.respond_to?(name) ? @body.public_send(name, ...) : super
  end
  private_constant :RackBody
end
