# frozen_string_literal: true

require "io/wait"

module Profiler
  module Exporters
    class HTTP
      # A socket as Net::BufferedIO uses it, with one deadline for the whole exchange and a cap on the reply.
      # A timeout on each read would let a server that sends a byte now and then hold us for ever.
      class LimitedSocket
        MAX_REPLY_BYTES = 64 * 1024

        def initialize(socket, deadline)
          @socket = socket
          @deadline = deadline
          @bytes_read = 0
        end

        def connect(addrinfo)
          in_time { @socket.connect_nonblock(addrinfo, exception: false) }
        end

        def handshake(host)
          in_time { @socket.connect_nonblock(exception: false) }
          @socket.post_connection_check(host)
        end

        def read_nonblock(length, buffer = nil, **)
          raise IOError, "the reply is too long" if @bytes_read > MAX_REPLY_BYTES

          bytes = in_time { @socket.read_nonblock(length, buffer, exception: false) }
          @bytes_read += bytes.bytesize if bytes
          bytes
        end

        # A server that refuses an upload may close before it has read it all. Its reply still says why.
        def write_nonblock(bytes, **)
          in_time { @socket.write_nonblock(bytes, exception: false) }
        rescue Errno::EPIPE, Errno::ECONNRESET
          bytes.bytesize
        end

        def to_io = @socket.to_io

        def close = to_io.close

        def closed? = to_io.closed?

        private

        def in_time
          until @deadline.passed?
            case (result = yield)
            when :wait_readable then to_io.wait_readable(@deadline.remaining)
            when :wait_writable then to_io.wait_writable(@deadline.remaining)
            else return result
            end
          end
          raise IOError, "timed out"
        end
      end
    end
  end
end
