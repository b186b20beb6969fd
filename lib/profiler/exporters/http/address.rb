# frozen_string_literal: true

require "resolv"
require "uri"

module Profiler
  module Exporters
    class HTTP
      # Where a backend listens. Neither #to_s nor the error messages show the credentials that a URL can hold.
      class Address
        EXPECTED = "url must look like http://host:port, https://user:password@host/path or unix:///path"
        PORTS = (1..65_535)

        attr_reader :host, :port, :path, :socket_path, :credentials

        def initialize(url)
          text = url.to_s.strip
          @scheme = text[%r{\A(https?|unix)://.}i, 1]&.downcase or raise ArgumentError, EXPECTED
          @scheme == "unix" ? read_socket_path(text) : read_uri(URI.parse(text))
        rescue URI::Error
          raise ArgumentError, "#{EXPECTED}, with special characters percent-encoded", cause: nil
        end

        def tls? = @scheme == "https"

        def ip? = Resolv::AddressRegex.match?(host)

        def authority = "#{host.include?(":") ? "[#{host}]" : host}:#{port}"

        def host_header = authority.delete_suffix(tls? ? ":443" : ":80")

        def to_s = "#{@scheme}://#{socket_path || authority}"
        alias inspect to_s

        private

        def read_socket_path(text)
          @socket_path = Real::File.expand_path(text.sub(%r{\A\w+://}, ""))
          @host = "localhost"
          @port = 80
          @path = ""
        end

        def read_uri(uri)
          @host = uri.hostname.to_s
          @port = uri.port.to_i
          @path = uri.path.to_s.sub(%r{/+\z}, "")
          # An "@" in the path means that a "/", "?" or "#" in a password was mistaken for the end of the host.
          raise URI::Error if host.empty? || !PORTS.cover?(port) || path.include?("@") || uri.query || uri.fragment

          @credentials = [uri.user, uri.password].map { |part| decode(part.to_s) } if uri.userinfo
        end

        def decode(text) = URI.decode_www_form_component(text.gsub("+", "%2B"))
      end
    end
  end
end
