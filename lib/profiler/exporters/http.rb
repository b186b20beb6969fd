# frozen_string_literal: true

require_relative "../base/deadline"
require_relative "http/address"
require_relative "http/connection"
require_relative "http/proxy"

module Profiler
  module Exporters
    # POSTs to one backend, with a time limit on each attempt and a growing pause between attempts.
    # Its errors name the address and the status. They never quote a reply, which might echo credentials.
    class HTTP
      # The longest pause between attempts, whatever the backoff or a Retry-After header asks for.
      MAX_PAUSE_SECONDS = 10
      RETRYABLE_STATUSES = [408, 429, *500..599].freeze

      # The backend answered 429, so it is up and may accept other data.
      class Throttled < Unavailable; end

      attr_reader :address

      # Returns the Authorization header's value for a user name and password, or nil without them.
      def self.basic(credentials) = credentials && "Basic #{[credentials.map(&:b).join(":")].pack("m0")}"

      def initialize(url, timeout:, retries:, backoff:, ca_file:, env: ENV)
        @address = Address.new(url)
        @proxy = Proxy.for(address, env)
        @timeout = Check.seconds(:timeout, timeout)
        @retries = Check.count(:retries, retries, min: 0)
        @backoff = Check.seconds(:backoff, backoff, min: 0)
        @tls = tls_context(ca_file) if address.tls?
      end

      # A header whose value is nil is left out. The others must be printable ASCII.
      def post(path, headers, body, retries: @retries)
        headers = { "User-Agent" => "profiler/#{VERSION}", **headers }.compact
        attempts = 0
        loop do
          error, retry_after = attempt(path, headers, body)
          return unless error
          raise error if error.is_a?(Rejected) || (attempts += 1) > retries

          # Exponential backoff with jitter, so that a whole fleet does not retry at the same moment.
          pause = @backoff * (2**(attempts - 1)) * Real::Random.new.rand(0.5..1.0)
          Real.sleep([pause, retry_after].max.clamp(0, MAX_PAUSE_SECONDS))
        end
      end

      private

      def attempt(path, headers, body)
        connection = Connection.new(address, @proxy, @tls, Deadline.new(@timeout))
        status, retry_after = connection.post(address.path + path, headers, body)
        judge(status, retry_after)
      rescue Connection::NotHTTP
        [Unavailable.new("#{route} sent a reply that is not HTTP"), 0]
      rescue *network_errors => e
        [Unavailable.new("#{route}: #{e.message}"), 0]
      end

      def route = @proxy ? "#{address} through the proxy #{@proxy}" : address.to_s

      # We do not rescue all of StandardError, because a Thread#raise must reach a program that calls
      # an exporter itself.
      def network_errors
        [SystemCallError, IOError, SocketError, ArgumentError] +
          (@tls ? [OpenSSL::SSL::SSLError] : [])
      end

      def judge(status, retry_after)
        kind = RETRYABLE_STATUSES.include?(status) ? Unavailable : Rejected
        kind = Throttled if status == 429
        [(kind.new("#{route} answered #{status}") unless status.between?(200, 299)), retry_after]
      end

      def tls_context(ca_file)
        require "openssl"
        OpenSSL::SSL::SSLContext.new.tap do |context|
          trusted = ca_file ? { cert_store: certificates_in(ca_file) } : {} # : Hash[Symbol, untyped]
          context.set_params(verify_mode: OpenSSL::SSL::VERIFY_PEER, **trusted)
        end
      end

      def certificates_in(file)
        OpenSSL::X509::Store.new.add_file(Real::File.path(file))
      rescue OpenSSL::X509::StoreError
        raise ArgumentError, "ca_file must be a file of PEM certificates, and #{file} is not"
      end
    end
    private_constant :HTTP
  end
end
