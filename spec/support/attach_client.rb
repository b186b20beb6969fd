# frozen_string_literal: true

require "socket"

# Speaks to an attachable process without the `profiler` command, so that it can also say what that never would.
class AttachClient
  def self.socket_path(parent, pid, uid = Process.euid) = File.join(parent, "profiler-sockets-#{uid}", "#{pid}.sock")

  attr_reader :socket, :greeting

  def initialize(parent, pid)
    @socket = UNIXSocket.new(AttachClient.socket_path(parent, pid))
    @greeting = read
  end

  # The next message as [kind, body], or nil at the end.
  def read
    kind, size = socket.gets&.split
    [kind, socket.read(Integer(size))] if kind
  rescue Errno::ECONNRESET
    nil
  end

  def ask(text)
    socket.write(text)
    read
  end

  def start(options = "")
    answer = ask("profile #{options}\n")
    answer == ["started", ""] ? self : raise("the answer was #{answer.inspect}")
  end

  # The last window's bytes, once the process has closed the connection.
  def stop
    socket.close_write
    read.last.tap { socket.read }
  ensure
    socket.close
  end
end
