# frozen_string_literal: true

require_relative "../../attach/socket_directory"
require_relative "connection"
require_relative "process_table"

module Profiler
  class CLI
    # A process that has a socket.
    class Target
      class << self
        # Returns all targets, sorted by pid. It yields the reason for each directory that it skips.
        def all
          trusted = Attach::SocketDirectory.visible.reject do |directory|
            directory.fault&.tap { |fault| yield fault if block_given? }
          end
          listed = trusted.flat_map { |directory| directory.pids.map { |pid| new(pid, directory.socket_path(pid)) } }
          links = deleted_sockets.to_h { |pid, path| [pid, ProcessTable.deleted_file(pid, path)] }.compact
          unlisted = links.map { |pid, link| new(pid, link) }
          (listed + unlisted).sort_by(&:pid)
        end

        # Returns, by pid, the sockets that still listen after their files were deleted, as by a cleanup of /tmp.
        def deleted_sockets
          own = %r{\A#{Regexp.escape(File.join(Attach::SocketDirectory.parent, ""))}profiler-sockets-\d+/(\d+)\.sock\z}
          ProcessTable.socket_paths.grep(own).reject { File.exist?(_1) }.to_h { |path| [path[own, 1].to_i, path] }
        end

        # Raises Error, saying why the process cannot be attached to.
        def find(pid)
          ProcessTable.check(pid)
          faults = [] #: Array[String]
          found = all { |fault| faults << fault }.select { |target| target.pid == pid }
          # One pid can have sockets in several users' directories, of which the older ones are stale.
          found.max_by(&:listening_since) or
            raise Error, "process #{pid} is not attachable: #{[*faults.first(1), advice(pid)].join(", or else ")}"
        end

        # Returns two Hashes by target: the block's values, and the Errors that it raised. The calls run concurrently,
        # because any of them can be slow.
        def ask_all(targets)
          threads = targets.map do |target|
            Thread.new do
              [target, yield(target)]
            rescue Error => e
              [target, e]
            end
          end
          failed, answered = threads.map(&:value).partition { |pair| pair.last.is_a?(Error) }
          [answered.to_h, failed.to_h]
        end

        def advice(pid = nil)
          return "its socket has been deleted, and only root can still reach it" if pid && deleted_sockets.key?(pid)

          "add `require \"profiler/attachable\"` to the program and restart it " \
            "(looked in #{Attach::SocketDirectory.parent}; see PROFILER_SOCKET_DIRECTORY)"
        end
      end

      attr_reader :pid

      def initialize(pid, path)
        @pid = pid
        @path = path
      end

      def listening_since = File.stat(@path).mtime

      # A native thread sends the greeting, so this works even while the process's GVL is stuck.
      def greeting = Connection.open(pid, @path).tap(&:close).greeting

      # Sends the request, and returns its connection.
      def request(verb, options)
        connection = Connection.open(pid, @path)
        version = connection.greeting.version
        return connection.tap { _1.write(Attach::Protocol.request(verb, options)) } if version == VERSION

        connection.close
        raise Error, "process #{pid} has profiler #{version}, and this is #{VERSION}: " \
                     "use the application's own, as in `bundle exec profiler`"
      end

      # Returns why a request got no answer. A process that greets us at once is not stopped, so its GVL must be stuck.
      def silence
        return "process #{pid} does not answer: it is stopped" if ProcessTable.stopped?(pid)

        greeting
        "process #{pid} does not answer: one of its threads is in a C call that holds the GVL"
      rescue Error => e
        e.message
      end
    end
  end
end
