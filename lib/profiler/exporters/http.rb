# frozen_string_literal: true

require "net/http"
require_relative "../base/deadline"
require_relative "http/address"
require_relative "http/connection"
require_relative "http/limited_socket"

module Profiler
  module Exporters
    # POSTs to one backend, with a time limit on each attempt and a growing pause between attempts.
    # Its errors name the address and the status. They never quote a reply, which might echo credentials.
    class HTTP
      # The longest that a Retry-After header, or doubling, can make a pause.
      MAX_PAUSE_SECONDS = 10
      RETRYABLE_STATUSES = [408, 429, *500..599].freeze

      attr_reader :address

      def initialize(url, timeout:, retries:, backoff:, ca_file:)
        @address = Address.new(url)
        @timeout = Check.seconds(:timeout, timeout)
        @retries = Check.count(:retries, retries, min: 0)
        @backoff = Check.seconds(:backoff, backoff, min: 0)
        @tls = tls_context(ca_file) if address.tls?
      end

      # The block fills in the Net::HTTP::Post of each attempt.
      def post(path, &)
        attempts = 0
        loop do
          error, retry_after = attempt(path, &)
          return unless error
          raise error if error.is_a?(Rejected) || (attempts += 1) > @retries

          # Exponential backoff with jitter, so that a whole fleet does not retry at the same moment.
          pause = @backoff * (2**(attempts - 1)) * Random.new.rand(0.5..1.0)
          sleep([pause, retry_after].max.clamp(0, MAX_PAUSE_SECONDS))
        end
      end

      private

      def attempt(path)
        request = Net::HTTP::Post.new(address.path + path, "User-Agent" => "profiler/#{VERSION}")
        yield request
        judge(Connection.to(address, @tls, Deadline.new(@timeout)).reply_to(request))
      rescue Net::HTTPBadResponse, Net::HTTPHeaderSyntaxError, ArgumentError
        [Unavailable.new("#{address} sent a reply that is not HTTP"), 0]
      rescue *network_errors => e
        [Unavailable.new("#{address}: #{e.message}"), 0]
      end

      # Not StandardError: a Thread#raise must reach a program that calls an exporter itself.
      def network_errors
        [SystemCallError, IOError, SocketError, Resolv::ResolvError, Net::ProtocolError] +
          (@tls ? [OpenSSL::SSL::SSLError] : [])
      end

      def judge(response)
        status = response.code.to_i
        kind = RETRYABLE_STATUSES.include?(status) ? Unavailable : Rejected
        [(kind.new("#{address} answered #{status}") unless status.between?(200, 299)), response["Retry-After"].to_i]
      end

      def tls_context(ca_file)
        require "openssl"
        OpenSSL::SSL::SSLContext.new.tap do |context|
          trusted = ca_file ? { cert_store: certificates_in(ca_file) } : {} # : Hash[Symbol, untyped]
          context.set_params(verify_mode: OpenSSL::SSL::VERIFY_PEER, **trusted)
        end
      end

      def certificates_in(file)
        OpenSSL::X509::Store.new.add_file(File.path(file))
      rescue OpenSSL::X509::StoreError
        raise ArgumentError, "ca_file must be a file of PEM certificates, and #{file} is not"
      end
    end
    private_constant :HTTP
  end
end
