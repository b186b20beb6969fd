# frozen_string_literal: true

module Profiler
  module Exporters
    # Writes each profile to a file of its own, such as profiler-20260102T030405.000006Z-4321.pb.gz, and deletes the
    # oldest files with such a name once there are too many. Several processes can share one directory.
    class Directory
      OWN_NAME = /\Aprofiler-\d{8}T\d{6}\.\d{6}Z-\d+\.pb\.gz\z/
      private_constant :OWN_NAME

      # Absolute, since Process.daemon and Dir.chdir change what a relative path means.
      attr_reader :path

      def initialize(path, max_files: 1440, max_bytes: 500_000_000)
        @max_files = Check.count(:max_files, max_files)
        @max_bytes = Check.count(:max_bytes, max_bytes)
        @path = absolute(path)
        Real.mkdir_p(@path)
        raise Errno::EACCES unless Real::File.writable?(@path)
      rescue SystemCallError => e
        raise Error, "cannot write profiles to #{path}: #{e.message}"
      end

      # Returns the path of the new file.
      def call(profile)
        name = "profiler-#{profile.started_at.getutc.strftime("%Y%m%dT%H%M%S.%6NZ")}-#{Real.pid}.pb.gz"
        bytes = profile.with_labels(Labels::PID => Real.pid).to_pprof
        Real.mkdir_p(path)
        Real::File.join(path, name).tap do |file|
          AtomicFile.write(file, bytes)
          prune(name, bytes.bytesize)
        end
      end

      private

      def absolute(path)
        named = (path.is_a?(String) || path.respond_to?(:to_path)) && !Real::File.path(path).empty?
        named ? Real::File.expand_path(path) : raise(ArgumentError, "path must name a directory, not #{path.inspect}")
      end

      # Never deletes the new file. A failure here loses no profile, so it is only logged.
      def prune(new_name, bytes)
        own_files.except(new_name).sort.reverse.each_with_index do |(name, size), index|
          bytes += size
          delete(name) if index + 1 >= @max_files || bytes > @max_bytes
        end
      rescue SystemCallError => e
        Log.once(:prune, "cannot list old profiles: #{e.message}")
      end

      def own_files
        sizes = Native.file_sizes(path).split("/").each_slice(2).to_h { |name, size| [name.to_s, size.to_i] }
        sizes.select { |name, _| OWN_NAME.match?(name) }
      end

      def delete(name)
        Real::File.delete(Real::File.join(path, name))
      rescue Errno::ENOENT
        nil # Another process deleted it first.
      rescue SystemCallError => e
        Log.once(:prune, "cannot delete an old profile: #{e.message}")
      end
    end
  end
end
