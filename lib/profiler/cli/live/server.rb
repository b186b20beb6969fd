# frozen_string_literal: true

require "socket"
require "timeout"
require_relative "../../base/deadline"

module Profiler
  class CLI
    # As much of HTTP as a page and two downloads need: one request without a body on each connection.
    # Ruby has no server in its standard library, and a gem for this would become a dependency of every application.
    class Server
      MAX_HEAD_BYTES = 16 * 1024
      MAX_CONNECTIONS = 16
      READ_SECONDS = 5
      WRITE_SECONDS = 60
      STOP_SECONDS = 10
      REASONS = { 200 => "OK", 204 => "No Content", 301 => "Moved Permanently", 400 => "Bad Request",
                  403 => "Forbidden", 404 => "Not Found",
                  405 => "Method Not Allowed", 500 => "Internal Server Error", 503 => "Service Unavailable" }.freeze
      HEAD = %r{\A([A-Z]+) (/[^ ?]*)(?:\?(\S*))? HTTP/1\.[01]\r\n(.*)\r\n\z}m

      Request = Struct.new(:verb, :path, :query, :headers)
      Response = Struct.new(:status, :headers, :body)

      def self.plain(status, message) = Response.new(status, { "Content-Type" => "text/plain" }, "#{message}\n")

      def initialize(address, port)
        @listener = TCPServer.new(address, port) # steep:ignore UnexpectedPositionalArgument
        @local = @listener.local_address
        @address = address
        @answering = []
      rescue SystemCallError, SocketError => e
        raise Error, "cannot listen on #{address}, port #{port}: #{e.message}"
      end

      def loopback? = @local.ipv4_loopback? || @local.ipv6_loopback?
      def port = @local.ip_port

      # The name under which others reach this server.
      def host
        return Socket.gethostname if %w[0.0.0.0 ::].include?(@local.ip_address)

        @address.include?(":") ? "[#{@address}]" : @address
      end

      def start(&handler)
        MAX_CONNECTIONS.times { Thread.new { accept(handler) } }
      end

      # Lets the answers that are under way finish.
      def stop
        @listener.close
        Deadline.new(STOP_SECONDS).met? { @answering.empty? }
      end

      private

      def accept(handler)
        until @listener.closed?
          begin
            socket = @listener.accept
            answer(socket, handler)
          rescue IOError, SystemCallError, Timeout::Error
            next # The client has gone, or we are stopping.
          ensure
            socket&.close
          end
        end
      end

      def answer(socket, handler)
        request = parse(Timeout.timeout(READ_SECONDS) { socket.binmode.gets("\r\n\r\n", MAX_HEAD_BYTES) }.to_s)
        @answering << socket
        response = request ? respond(request, handler) : Server.plain(400, "Bad request")
        Timeout.timeout(WRITE_SECONDS) { socket.write(head(response), request&.verb == "HEAD" ? "" : response.body) }
      ensure
        @answering.delete(socket)
      end

      def parse(text)
        match = HEAD.match(text)
        return unless match && text.end_with?("\r\n\r\n")

        fields = match[4].to_s.split("\r\n").map { |line| line.partition(":") }
        headers = fields.to_h { |name, _, value| [name.downcase, value.strip] }
        Request.new(match[1].to_s, match[2].to_s, match[3].to_s, headers)
      end

      def respond(request, handler)
        handler.call(request)
      rescue StandardError => e
        Log.once(:serve, "could not answer a request: #{e.message}")
        Server.plain(500, "The profile could not be rendered")
      end

      def head(response)
        headers = { "Content-Length" => response.body.bytesize, "Connection" => "close", "Cache-Control" => "no-store",
                    "Referrer-Policy" => "no-referrer", "X-Content-Type-Options" => "nosniff" }.merge(response.headers)
        lines = headers.map { |name, value| "#{name}: #{value}\r\n" }
        "HTTP/1.1 #{response.status} #{REASONS.fetch(response.status)}\r\n#{lines.join}\r\n"
      end
    end
  end
end
