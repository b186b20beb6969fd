# frozen_string_literal: true

require "io/wait"
require "socket"
require_relative "../../attach/protocol"
require_relative "../../base/deadline"
require_relative "process_table"

module Profiler
  class CLI
    # The client's end of a process's socket. See Attach::Protocol.
    class Connection
      GREETING_SECONDS = 2
      HEADER = /\A([a-z]{1,16}) (\d{1,10})\n/
      MAX_HEADER_BYTES = 28
      GREETING = /\A(\S+) (\S+) (-?\d+)\z/

      Greeting = Struct.new(:version, :ruby, :cpu_ns)

      # Nothing listens on the socket.
      class Stale < Error; end

      # Raises Error unless the process greets us.
      def self.open(pid, path)
        connection = new(pid)
        connection.connect(path)
        connection
      rescue Error
        connection&.close
        raise
      end

      attr_reader :greeting

      def initialize(pid)
        @pid = pid
        @socket = Socket.new(:UNIX, :STREAM)
        @buffer = "".b
      end

      def connect(path)
        @socket.connect_nonblock(Socket.sockaddr_un(path))
        raise Error, "#{path} belongs to another process than #{@pid}" unless peer_pid == @pid

        @greeting = read_greeting
      rescue Errno::ECONNREFUSED, Errno::ENOENT
        raise Stale, "process #{@pid} does not listen on its socket, which is stale: the pid has been reused, " \
                     "or the process has called exec or closed the socket"
      rescue Errno::EAGAIN
        raise Error, silence
      rescue SystemCallError, ArgumentError => e
        raise Error, "cannot connect to process #{@pid}: #{e.message}"
      end

      # Errors are ignored, because `read` reports that the process has gone.
      def write(text)
        @socket.write_nonblock(text, exception: false)
      rescue Errno::EPIPE, Errno::ECONNRESET, Errno::ENOTCONN
        nil
      end

      # Returns the next message as [kind, body], or nil on a timeout. Raises Error for an error message.
      def read(seconds)
        deadline = Deadline.new(seconds)
        until (message = take_message)
          return unless @socket.wait_readable(deadline.remaining)

          @buffer << @socket.readpartial(1 << 20)
        end
        message&.first == "error" ? raise(Error, "process #{@pid} #{message&.last}") : message
      rescue EOFError, Errno::ECONNRESET
        raise Error, "process #{@pid} has ended, or closed the connection"
      end

      def close_write
        @socket.shutdown(:WR)
      rescue Errno::ENOTCONN
        nil
      end

      def close = @socket.close

      private

      # Only Linux says which process is at the other end.
      def peer_pid
        return @pid unless ProcessTable::LINUX

        credentials = @socket.getsockopt(:SOCKET, :PEERCRED) #: untyped
        credentials.data.unpack1("i")
      end

      def read_greeting
        kind, body = read(GREETING_SECONDS) || raise(Error, silence)
        match = GREETING.match(body.scrub) if kind == "hello"
        match ? Greeting.new(match[1].to_s, match[2].to_s, match[3].to_i) : raise(Error, gibberish)
      end

      def take_message
        header = HEADER.match(@buffer.byteslice(0, MAX_HEADER_BYTES))
        return if header.nil? && @buffer.bytesize < MAX_HEADER_BYTES
        raise Error, gibberish unless header && header[2].to_i <= Native::Document::MAX_INPUT_BYTES

        take_body(header.to_s.bytesize, header[2].to_i)&.then { |body| [header[1].to_s, body] }
      end

      def take_body(offset, size)
        return if @buffer.bytesize < offset + size

        String.new(@buffer.slice!(0, offset + size).to_s.byteslice(offset, size).to_s, encoding: Encoding::UTF_8)
      end

      def silence = "process #{@pid} does not answer: it is stopped, or has no file descriptor left"
      def gibberish = "process #{@pid} sent something that is not a message of this profiler"
    end
  end
end
