# frozen_string_literal: true

require_relative "../base/atomic_file"
require_relative "stream"

module Profiler
  class Output
    # A named destination. A file is replaced atomically; a pipe, device or open descriptor is written in place.
    class Path
      DESCRIPTOR = %r{\A/(?:dev|proc/self)/fd/(\d+)\z}
      STANDARD_STREAMS = { "/dev/stdout" => 1, "/dev/stderr" => 2 }.freeze

      def initialize(path)
        raise ArgumentError, "the output path is empty" if Real::File.path(path).empty?

        @names_directory = Real::File.path(path).end_with?("/")
        @path = Real::File.absolute_path(path) # the program may change directory before the write
        @descriptor = STANDARD_STREAMS[@path] || @path.b[DESCRIPTOR, 1]&.to_i
      end

      def check
        return descriptor_stream.check if @descriptor
        raise Errno::EISDIR if @names_directory || Real::File.directory?(@path)
        raise Errno::EACCES if Real::File.exist?(@path) && !Real::File.writable?(@path)

        check_directory unless special?
      end

      def write(bytes)
        if @descriptor
          [$stdout, $stderr].each { |io| io.flush if io.is_a?(IO) && !io.closed? } # what was printed comes first
          descriptor_stream.write(bytes)
        elsif special?
          Real::File.binwrite(@path, bytes)
        else
          AtomicFile.write(@path, bytes)
        end
      end

      def replaceable? = @descriptor.nil? && !special?
      def foreign? = false
      def to_s = @path.inspect[1..-2].to_s

      private

      def check_directory
        directory = Real::File.dirname(Real::File.realdirpath(@path))
        raise Errno::ENOTDIR unless Real::File.directory?(directory)
        raise Errno::EACCES unless Real::File.writable?(directory)
      end

      def special? = Real::File.exist?(@path) && !Real::File.file?(@path)

      # Writes to the descriptor itself. Opening the path again would truncate a file that the
      # descriptor is redirected to.
      def descriptor_stream = Stream.new(Real::IO.for_fd(@descriptor.to_i, autoclose: false, binmode: true))
    end
  end
end
