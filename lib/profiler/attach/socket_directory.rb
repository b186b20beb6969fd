# frozen_string_literal: true

require_relative "../base/error"
require_relative "../runtime/settings"

module Profiler
  module Attach
    # The directory with the sockets of one user's processes, such as /tmp/profiler-sockets-1000/4321.sock.
    class SocketDirectory
      # We avoid TMPDIR, because a service and the shell of whoever attaches to it seldom have the same one.
      DEFAULT_PARENT = "/tmp"
      NAME = /\Aprofiler-sockets-(0|[1-9]\d{0,9})\z/
      SOCKET_NAME = /\A([1-9]\d{0,8})\.sock\z/

      def self.parent = Real::File.absolute_path(Settings.text(ENV, "PROFILER_SOCKET_DIRECTORY") || DEFAULT_PARENT)

      # Returns the existing directories that this user may enter: its own, or everyone's for root.
      def self.visible
        return [new(parent)].select(&:exist?) unless Real::Process.euid.zero?

        Real::Dir.children(parent).filter_map { |name| name.b[NAME, 1]&.then { |uid| new(parent, uid.to_i) } }
      rescue Errno::ENOENT
        []
      end

      attr_reader :path

      def initialize(parent, uid = Real::Process.euid)
        @uid = uid
        @path = Real::File.join(parent, "profiler-sockets-#{uid}")
      end

      def exist? = Real::File.symlink?(path) || Real::File.exist?(path)
      def socket_path(pid) = Real::File.join(path, "#{pid}.sock")
      def pids = Real::Dir.children(path).filter_map { |name| name.b[SOCKET_NAME, 1]&.to_i }.select { socket?(_1) }

      # Returns why the directory cannot be trusted, or nil.
      def fault
        status = Real::File.lstat(path)
        return "#{path} is a symbolic link" if status.symlink?
        return "#{path} is not a directory" unless status.directory?
        return "#{path} belongs to another user" unless status.uid == @uid

        "#{path} is open to other users; its mode must be 700" if status.mode.anybits?(0o077)
      end

      # Creates the directory, removes stale sockets, and returns the path for this process's socket.
      # Raises Error or SystemCallError.
      def prepare
        create
        fault&.then { |reason| raise Error, reason }
        # A process that is killed, or ends with exit!, leaves its socket behind.
        pids.each { |pid| remove(pid) if pid == Real.pid || gone?(pid) }
        socket_path(Real.pid)
      end

      def remove(pid)
        Real::File.delete(socket_path(pid)) if !fault && socket?(pid)
      rescue SystemCallError
        nil # Another process removed it first, or this one has changed its user.
      end

      private

      def create
        Real::Dir.mkdir(path, 0o700)
      rescue Errno::EEXIST
        nil
      end

      def socket?(pid)
        Real::File.lstat(socket_path(pid)).socket?
      rescue Errno::ENOENT
        false
      end

      def gone?(pid)
        Real::Process.kill(0, pid)
        false
      rescue SystemCallError => e
        e.is_a?(Errno::ESRCH)
      end
    end
  end
end
