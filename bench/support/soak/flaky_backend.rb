# frozen_string_literal: true

require "socket"

module Soak
  # Takes Pyroscope uploads on the loopback address, and misbehaves on two in five.
  class FlakyBackend
    MOODS = ((%i[accept] * 6) + %i[fail drop stall babble]).freeze
    STALL_SECONDS = 3

    attr_reader :counts

    def initialize
      @counts = Hash.new(0)
      @random = Random.new(1)
      @listener = TCPServer.new("127.0.0.1", 0)
      Thread.new { loop { Thread.new(@listener.accept) { |socket| serve(socket) } } }
    end

    def url = "http://127.0.0.1:#{@listener.addr[1]}"

    private

    def serve(socket)
      head = socket.gets("\r\n\r\n") or return
      socket.read(head[/^content-length: *(\d+)/i, 1].to_i)
      mood = MOODS.sample(random: @random)
      @counts[mood] += 1
      answer(socket, mood)
    rescue SystemCallError
      nil # The exporter gave up first.
    ensure
      socket.close
    end

    def answer(socket, mood)
      case mood
      when :accept then socket.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
      when :fail then socket.write("HTTP/1.1 503 Unavailable\r\nContent-Length: 0\r\n\r\n")
      when :babble then socket.write(@random.bytes(4096))
      when :stall then sleep STALL_SECONDS
      end
    end
  end
end
