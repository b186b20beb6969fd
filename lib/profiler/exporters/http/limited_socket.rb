# frozen_string_literal: true

require "io/wait"
require "socket"

module Profiler
  module Exporters
    class HTTP
      SOCKETS = Real.bind(Socket, %i[new])
      ADDRESSES = Real.bind(Addrinfo, %i[tcp unix])

      # A socket with one deadline for the whole exchange and a cap on the reply.
      # A timeout on each read would let a server that sends a byte now and then hold us for ever.
      class LimitedSocket
        MAX_REPLY_BYTES = 64 * 1024

        def initialize(socket, deadline)
          @socket = socket
          @deadline = deadline
          @reply = String.new
          @position = 0
        end

        def connect(addrinfo)
          in_time { @socket.connect_nonblock(addrinfo, exception: false) }
        end

        def handshake(host)
          in_time { @socket.connect_nonblock(exception: false) }
          @socket.post_connection_check(host)
        end

        # A server that refuses an upload may close before it has read it all. Its reply still says why.
        def write(bytes)
          until bytes.empty?
            written = in_time { @socket.write_nonblock(bytes, exception: false) }
            bytes = bytes.byteslice(written..).to_s
          end
        rescue Errno::EPIPE, Errno::ECONNRESET
          nil
        end

        # Returns the next line, without its line break.
        def read_line
          read_more until (line_end = @reply.index("\n", @position))
          line = @reply[@position..line_end].to_s
          @position += line.bytesize
          line.chomp
        end

        def read(count)
          read_more while @reply.bytesize < @position + count
          @reply[@position, count].to_s.tap { @position += count }
        end

        def read_datagram = read_more

        private

        def read_more
          raise IOError, "the reply is too long" if @reply.bytesize > MAX_REPLY_BYTES

          @reply << (in_time { @socket.read_nonblock(4096, exception: false) } or raise EOFError, "end of file reached")
        end

        def in_time
          until @deadline.passed?
            case (result = yield)
            when :wait_readable then @socket.to_io.wait_readable(@deadline.remaining)
            when :wait_writable then @socket.to_io.wait_writable(@deadline.remaining)
            else return result
            end
          end
          raise IOError, "timed out"
        end
      end
    end
  end
end
