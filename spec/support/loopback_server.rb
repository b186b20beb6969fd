# frozen_string_literal: true

require "openssl"
require "socket"

# A small HTTP server on 127.0.0.1 or a Unix socket. A subclass says in #accept what its backend would do.
class LoopbackServer
  Request = Struct.new(:verb, :target, :headers, :body, :at)

  # A broken rule, and the status that the backend answers it with.
  class Refusal < StandardError
    attr_reader :status

    def initialize(status, message)
      super(message)
      @status = status
    end
  end

  # Each request takes one entry of #script, while there are any: a status to answer, or a lambda given the socket.
  attr_reader :requests, :uploads, :refusals, :script, :url

  def initialize(socket_path: nil, certificate: nil)
    @requests, @uploads, @refusals, @script, @handlers = Array.new(5) { [] }
    @listener = socket_path ? UNIXServer.new(socket_path) : TCPServer.new("127.0.0.1", 0)
    @tls = certificate&.server_context
    @url = if socket_path
             "unix://#{socket_path}"
           else
             "#{@tls ? "https" : "http"}://127.0.0.1:#{port}"
           end
    @acceptor = Thread.new { loop { @handlers << Thread.new(@listener.accept) { |socket| serve(socket) } } }
  end

  def port = @listener.addr[1]

  def close
    @acceptor.kill.join
    @handlers.each { |thread| thread.kill.join }
    @listener.close
  end

  private

  def serve(socket)
    stream = @tls ? OpenSSL::SSL::SSLSocket.new(socket, @tls).tap(&:accept) : socket
    request = read(stream) or return
    requests << request
    step = script.shift || status_for(request)
    step.respond_to?(:call) ? step.call(stream) : stream.write("HTTP/1.1 #{step} Reply\r\nContent-Length: 0\r\n\r\n")
  rescue OpenSSL::SSL::SSLError, SystemCallError
    nil # The client has gone, which some examples intend.
  ensure
    socket.close
  end

  def read(stream)
    first, *lines = stream.gets("\r\n\r\n")&.split("\r\n")
    return unless first

    headers = lines.to_h { |line| line.split(": ", 2) }.transform_keys(&:downcase)
    body = stream.read(Integer(headers.fetch("content-length", 0)))
    Request.new(*first.split.take(2), headers, body, Process.clock_gettime(Process::CLOCK_MONOTONIC))
  end

  def status_for(request)
    check(request.verb == "POST", 405, "only POST")
    check(request.headers.key?("host"), 400, "no Host header")
    uploads << accept(request)
    200
  rescue Refusal => e
    refusals << e.message
    e.status
  end

  def check(condition, status, message)
    raise Refusal.new(status, message) unless condition
  end
end
