# frozen_string_literal: true

require_relative "loopback_server"

# An HTTP proxy that passes every request on to one LoopbackServer, whichever host it names.
class LoopbackProxy < LoopbackServer
  def initialize(server, credentials: nil)
    @server = server
    @authorization = credentials && "Basic #{[credentials].pack("m0")}"
    super()
  end

  private

  def serve(client)
    request = read(client) or return
    requests << request
    allowed = request.headers["proxy-authorization"] == @authorization
    allowed ? relay(request, client) : client.write("HTTP/1.1 407 secret\r\nContent-Length: 0\r\n\r\n")
  rescue SystemCallError, IOError
    nil # One side has closed.
  ensure
    client.close
  end

  def relay(request, client)
    TCPSocket.open("127.0.0.1", @server.port) do |upstream|
      request.verb == "CONNECT" ? client.write("HTTP/1.1 200 OK\r\n\r\n") : upstream.write(forwarded(request))
      loop do
        from = IO.select([client, upstream]).first.first
        (from == client ? upstream : client).write(from.readpartial(65_536))
      end
    end
  end

  def forwarded(request)
    headers = request.headers.map { |name, value| "#{name}: #{value}\r\n" }.join
    "POST #{request.target.sub(%r{\Ahttp://[^/]+}, "")} HTTP/1.1\r\n#{headers}\r\n".b + request.body
  end
end
