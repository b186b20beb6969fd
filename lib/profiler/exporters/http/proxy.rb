# frozen_string_literal: true

require "ipaddr"
require_relative "../../runtime/settings"
require_relative "address"

module Profiler
  module Exporters
    class HTTP
      # The proxy that the usual variables name. URI#find_proxy would call getaddrinfo, which Connection avoids.
      module Proxy
        LOOPBACK = /\A(?:localhost|127(?:\.\d+){3}|::1)\z/i

        class << self
          # An Address, or nil to connect directly.
          def for(target, env)
            return if target.socket_path || LOOPBACK.match?(target.host) || exempt?(target, variable(env, "no_proxy"))

            name = target.tls? ? "https_proxy" : "http_proxy"
            variable(env, name)&.then { |url| address(url, name) }
          end

          private

          # Under CGI a client sets HTTP_PROXY, by sending the header Proxy.
          def variable(env, name)
            Settings.text(env, name) ||
              (Settings.text(env, name.upcase) unless name == "http_proxy" && env["REQUEST_METHOD"])
          end

          def exempt?(target, list)
            ip = (target.host if target.ip?) # : untyped
            list == "*" || !URI::Generic.use_proxy?(target.host, ip, target.port, list.to_s.gsub("*.", "."))
          end

          # The variable may be meant for another program, so a value that we cannot use stops nothing.
          def address(url, name)
            raise ArgumentError if url.match?(%r{\A(?!http:)\w+://}i)

            Address.new(url.include?("://") ? url : "http://#{url}")
          rescue ArgumentError
            Log.once(name, "#{name.upcase} is not like http://host:port, so profiles are sent without a proxy")
            nil
          end
        end
      end
    end
  end
end
