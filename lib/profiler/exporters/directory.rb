# frozen_string_literal: true

require_relative "../base/deadline"

module Profiler
  module Exporters
    # Writes each profile to a file of its own, such as profiler-20260102T030405.000006Z-4321.pb.gz, and deletes the
    # oldest files with such a name once there are too many. Several processes can share one directory.
    class Directory
      # Without `max_files`, this many files are kept whatever their age. More are kept if they are under a day old.
      DEFAULT_MAX_FILES = 1440
      MAX_RECENT_FILES = 100_000
      DAY_SECONDS = 86_400
      # A directory with more than DEFAULT_MAX_FILES files is listed at most this often, unless it grows fast.
      LISTING_GAP_SECONDS = 50
      private_constant :DEFAULT_MAX_FILES, :MAX_RECENT_FILES, :DAY_SECONDS, :LISTING_GAP_SECONDS

      # The path is absolute, because Process.daemon and Dir.chdir change what a relative path means.
      attr_reader :path

      def initialize(path, max_files: nil, max_bytes: 500_000_000)
        @max_files = max_files.nil? ? nil : Check.count(:max_files, max_files)
        @max_bytes = Check.count(:max_bytes, max_bytes)
        @path = absolute(path)
        @next_listing = Deadline.new(0)
        @unlisted_bytes = 0
        Real.mkdir_p(@path)
        raise Errno::EACCES unless Real::File.writable?(@path)
      rescue SystemCallError => e
        raise Error, "cannot write profiles to #{path}: #{e.message}"
      end

      # Returns the path of the new file.
      def call(profile)
        name = "#{prefix(profile.started_at)}-#{Real.pid}.pb.gz"
        # The samples of forked children come with their own pids.
        labelled = Documents.pids(Documents.of(profile)).any?
        bytes = (labelled ? profile : profile.with_labels(Labels::PID => Real.pid)).to_pprof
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

      def prefix(time) = time.getutc.strftime("profiler-%Y%m%dT%H%M%S.%6NZ")

      # Never deletes the new file. A failure here loses no profile, so it is only logged.
      def prune(new_name, bytes)
        return unless (@unlisted_bytes += bytes) > @max_bytes / 1000 || @next_listing.passed?

        files = Native.prune(path, new_name, prefix(Real.time - DAY_SECONDS), @max_files || DEFAULT_MAX_FILES,
                             @max_files || MAX_RECENT_FILES, @max_bytes)
        @unlisted_bytes = 0
        @next_listing = Deadline.new(@max_files.nil? && files > DEFAULT_MAX_FILES ? LISTING_GAP_SECONDS : 0)
      rescue SystemCallError => e
        Log.once(:prune, "cannot delete old profiles: #{e.message}")
      end
    end
  end
end
