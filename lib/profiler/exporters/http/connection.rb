# frozen_string_literal: true

require "net/http"
require "resolv"
require "socket"

module Profiler
  module Exporters
    class HTTP
      # Net::HTTP for one request, over a socket that is opened here. Its own way to connect has no Unix sockets,
      # starts Timeout's thread, which never ends, and calls getaddrinfo, which can hold up exit and which leaves
      # locks taken in a child that is forked meanwhile.
      class Connection < Net::HTTP
        DNS_TIMEOUTS_SECONDS = [1, 2].freeze

        def self.to(target, tls, deadline) = new(target.host, target.port, nil).aim(target, tls, deadline)

        def aim(target, tls, deadline)
          @target = target
          @tls = tls
          @deadline = deadline
          self
        end

        # The status and headers. The body is left unread.
        def reply_to(post)
          post["Connection"] = "close"
          catch(:reply) { request(post) { |response| throw :reply, response } }
        ensure
          @stream&.close
        end

        def use_ssl? = @target.tls?

        private

        def connect
          path = @target.socket_path
          stream = path ? dial(Addrinfo.unix(path), @deadline) : dial_host
          limited = LimitedSocket.new(@tls ? secure(stream) : stream, @deadline)
          limited.handshake(address) if @tls
          @socket = Net::BufferedIO.new(limited)
        end

        # Each address gets a share of the timeout, so that a dead one leaves time to try the next.
        def dial_host
          ips = resolve
          ips.each_with_index do |ip, index|
            return dial(Addrinfo.tcp(ip, port), Deadline.new(@deadline.remaining / (ips.size - index)))
          rescue SystemCallError, IOError
            @stream&.close
            raise if index == ips.size - 1
          end
          raise IOError, "the host name has no address"
        end

        # Resolv takes locks, which a trap handler may not do. Another thread may.
        def resolve
          look_up
        rescue ThreadError
          look_up_in_thread
        end

        def look_up_in_thread
          outcome = IOError.new("timed out") # : Array[String] | StandardError
          thread = HelperThread.spawn("profiler resolver") do
            outcome = look_up
          rescue StandardError => e
            outcome = e
          end
          thread.await(@deadline.remaining)
          outcome.is_a?(Array) ? outcome : raise(outcome)
        ensure
          thread&.kill
        end

        def look_up
          dns = Resolv::DNS.new
          dns.timeouts = DNS_TIMEOUTS_SECONDS
          resolvers = [Resolv::Hosts.new, dns] # : untyped
          Resolv.new(resolvers).getaddresses(address.downcase)
        end

        def dial(addrinfo, deadline)
          stream = @stream = Socket.new(addrinfo.afamily, :STREAM)
          LimitedSocket.new(stream, deadline).connect(addrinfo)
          stream
        end

        def secure(stream)
          OpenSSL::SSL::SSLSocket.new(stream, @tls).tap do |socket|
            socket.hostname = address unless Resolv::AddressRegex.match?(address)
          end
        end
      end
    end
  end
end
