# frozen_string_literal: true

module Profiler
  class CLI
    # Asks the system about other processes. On Linux it reads /proc, because many containers have no `ps`.
    module ProcessTable
      LINUX = RUBY_PLATFORM.include?("linux")

      class << self
        # Raises Error unless the process exists, and is ours to profile.
        def check(pid)
          Process.kill(0, pid)
          raise Errno::ESRCH unless alive?(pid)
        rescue Errno::ESRCH, RangeError
          raise Error, "there is no process #{pid}"
        rescue Errno::EPERM
          raise Error, "process #{pid} belongs to another user: run this as that user, or as root"
        end

        # A zombie has ended, though it still has its pid.
        def alive?(pid) = !state_and_parent(pid).fetch(0, "Z").start_with?("Z")

        def stopped?(pid) = state_and_parent(pid).fetch(0, "").start_with?("T", "t")

        # Returns the paths to which Unix sockets are bound, whether or not the files still exist.
        def socket_paths = LINUX ? read("net", "unix").scan(%r{^(?:\S+ +){7}(/.*)$}).flatten.uniq : []

        # Returns a path in /proc that leads to a deleted file which the process holds open, or nil.
        def deleted_file(pid, path)
          Dir.glob("/proc/#{pid}/fd/*").find do |link|
            File.readlink(link).end_with?("#{path[%r{(/[^/]*){2}\z}]} (deleted)")
          rescue SystemCallError
            false
          end
        end

        # Returns nil if the process has gone.
        def parent(pid) = state_and_parent(pid)[1]&.to_i

        def command(pid) = (LINUX ? read(pid, "cmdline").tr("\0", " ") : ps(pid, "args")).strip

        def descendant?(pid, ancestor)
          above = parent(pid)
          !above.nil? && above.positive? && (above == ancestor || descendant?(above, ancestor))
        end

        private

        # In `stat` these fields follow the process's name, which may contain any character.
        def state_and_parent(pid)
          LINUX ? read(pid, "stat").rpartition(")").last.split : [ps(pid, "state"), ps(pid, "ppid")].join(" ").split
        end

        def read(pid, name)
          File.binread("/proc/#{pid}/#{name}").force_encoding(Encoding::UTF_8).scrub
        rescue SystemCallError
          ""
        end

        def ps(pid, field) = `ps -o #{field}= -p #{pid}`.scrub
      end
    end
  end
end
