# frozen_string_literal: true

require_relative "../base/log"
require_relative "record"

module Profiler
  module Flight
    # Keeps this process's record in a directory, and takes the records that dead processes left there.
    class Recorder
      # Any process may delete a record this old, since its own application has not claimed it.
      FORGOTTEN_SECONDS = 7 * 86_400

      # Returns an id for the processes that share this working directory and these traits. They may take each other's
      # records.
      def self.application(*traits)
        bytes = [*traits, working_directory].flat_map { |trait| [*trait.to_s.bytes, 0] }
        bytes.reduce(0) { |hash, byte| ((hash * 257) + byte) % ((1 << 61) - 1) }.to_s(36)
      end

      def self.working_directory
        Real::Dir.pwd
      rescue SystemCallError
        nil # The directory has been removed.
      end
      private_class_method :working_directory

      def initialize(directory, application)
        @directory = directory
        @application = application
        @number = nil
      end

      # Call this after the session has started. `thread` is one of the profiler's own threads.
      def start(thread, options)
        Native::Flight.prepare(thread, thread.name, false)
        @pid = Real.pid
        name = "#{@application}-#{@pid}-#{Real::Random.new.bytes(6).unpack1("H*")}.record"
        @number = Native::Flight.add(Record.folder(@directory), name, options[:time_mode])
      rescue SystemCallError => e
        complain(e)
      end

      def stop
        number = @number
        @number = nil
        Native::Flight.remove(number) if number && @pid == Real.pid
      end

      # Call this when a window has ended. ENOENT is not logged, because the next export creates the directory again.
      def note_saved
        errno = @number&.then { |number| Native::Flight.note_saved(number) }
        complain(SystemCallError.new(@directory, errno)) if errno && ![0, Errno::ENOENT::Errno].include?(errno)
      end

      # Returns the profiles that the application's dead processes left, and logs each death.
      def recover
        folder = Record.folder(@directory)
        prefix = "#{@application}-"
        profiles = Native.dead_records(folder, prefix, Real.time.to_i - FORGOTTEN_SECONDS).sort.filter_map do |name|
          path = "#{folder}/#{name.force_encoding(folder.encoding)}"
          name.start_with?(prefix) ? take(path) : delete(path)
        end
        remove_folder if profiles.any?
        profiles
      end

      private

      def take(path)
        Record.take(path)&.tap { |profile| Report::Deaths.sentences(profile).each { Log.warn(_1) } }
      rescue Profile::FormatError => e
        Log.warn("skipped #{e.message}")
      end

      def delete(path)
        Record.take(path)
        nil
      rescue Profile::FormatError
        nil
      end

      def remove_folder
        Real::Dir.rmdir(Record.folder(@directory))
      rescue SystemCallError
        nil # The folder still holds other records.
      end

      def complain(error)
        Log.failure("cannot keep a flight record in #{@directory}: #{error.message.sub(/ - .*/m, "")}")
      end
    end
  end
end
