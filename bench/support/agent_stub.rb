# frozen_string_literal: true

# Stands for the Datadog Agent. Prints its loopback port, and accepts every request until its input closes.

require "socket"

server = TCPServer.new("127.0.0.1", 0)
Thread.new do
  loop do
    Thread.new(server.accept) do |client|
      client.read(client.gets("\r\n\r\n").to_s[/^content-length: *(\d+)/i, 1].to_i)
      client.write("HTTP/1.1 200 OK\r\nContent-Length: 2\r\nConnection: close\r\n\r\n{}")
    ensure
      client.close
    end
  end
end
puts server.addr[1]
$stdout.flush
$stdin.read
