# frozen_string_literal: true

require "socket"
require_relative "limited_socket"
require_relative "resolver"

module Profiler
  module Exporters
    class HTTP
      # Opens a socket, sends one request, and reads the status and headers of the reply.
      #
      # Net::HTTP's public interface cannot do this safely inside another program. It has no Unix sockets, and no limit
      # on a reply's headers or on the whole exchange. It starts Timeout's thread, which never ends. And it calls
      # getaddrinfo, which can delay exit, and leaves locks held in a child that is forked during the call.
      class Connection
        # The reply does not begin with a status line.
        class NotHTTP < StandardError; end

        def initialize(target, proxy, tls, deadline)
          @target = target
          @proxy = proxy
          @tls = tls
          @deadline = deadline
        end

        # Returns the reply's status and its Retry-After in seconds. The body is not read.
        def post(path, headers, body)
          socket_path = @target.socket_path
          socket = socket_path ? dial(ADDRESSES.unix(socket_path), @deadline) : dial_host(@proxy || @target)
          headers = headers.merge("Content-Length" => body.bytesize.to_s, "Connection" => "close")
          return post_with_tls(socket, path, headers, body) if @tls

          exchange(socket, "POST #{@target if @proxy}#{path}", headers.merge(proxy_headers), body)
        ensure
          @stream&.close
        end

        private

        def post_with_tls(socket, path, headers, body)
          if @proxy
            reply = exchange(socket, "CONNECT #{@target.authority}", proxy_headers, "")
            return reply unless reply.first.between?(200, 299)
          end
          exchange(secure(socket), "POST #{path}", headers, body)
        end

        def proxy_headers = { "Proxy-Authorization" => HTTP.basic(@proxy&.credentials) }.compact

        def exchange(socket, request, headers, body)
          limited = LimitedSocket.new(socket, @deadline)
          lines = ["#{request} HTTP/1.1", "Host: #{@target.host_header}", *headers.map { |pair| pair.join(": ") }]
          limited.write("#{lines.join("\r\n")}\r\n\r\n".b << body.b)
          reply(limited)
        end

        def reply(socket)
          status = 100
          retry_after = 0
          while status < 200
            status = Integer(socket.read_line[%r{\AHTTP/1\.\d ([1-5]\d\d)\b}, 1] || raise(NotHTTP))
            until (line = socket.read_line).empty?
              retry_after = line[/\ARetry-After: *(\d+)\s*\z/i, 1]&.to_i || retry_after
            end
          end
          [status, retry_after]
        end

        # Each address gets a share of the timeout, so that a dead one leaves time to try the next.
        def dial_host(peer)
          ips = Resolver.new(@deadline).addresses(peer.host)
          ips.each_with_index do |ip, index|
            return dial(ADDRESSES.tcp(ip, peer.port), Deadline.new(@deadline.remaining / (ips.size - index)))
          rescue SystemCallError, IOError
            @stream&.close
            raise if index == ips.size - 1
          end
          raise IOError, "the host name has no address"
        end

        def dial(addrinfo, deadline)
          stream = @stream = SOCKETS.new(addrinfo.afamily, :STREAM)
          LimitedSocket.new(stream, deadline).connect(addrinfo)
          stream
        end

        def secure(stream)
          OpenSSL::SSL::SSLSocket.new(stream, @tls).tap do |socket|
            socket.hostname = @target.host unless @target.ip?
            LimitedSocket.new(socket, @deadline).handshake(@target.host)
          end
        end
      end
    end
  end
end
