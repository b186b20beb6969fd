# frozen_string_literal: true

require "timeout"

# A Redis of the example's own, on a Unix socket.
module RedisServer
  def with_redis(folder)
    socket = File.join(folder, "redis.sock")
    pid = spawn("redis-server", "--port", "0", "--unixsocket", socket, "--save", "", chdir: folder, out: File::NULL)
    Timeout.timeout(30) { sleep 0.02 until File.socket?(socket) }
    yield "unix://#{socket}"
  ensure
    Process.kill("TERM", pid) && Process.wait(pid) if pid
  end
end
