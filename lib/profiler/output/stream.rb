# frozen_string_literal: true

module Profiler
  class Output
    # The caller's IO, or anything with #write. It stays open and keeps its mode.
    class Stream
      def initialize(io)
        @io = io
      end

      def check
        raise IOError, "closed stream" if @io.respond_to?(:closed?) && @io.closed?
        raise IOError, "not opened for writing" if @io.respond_to?(:closed_write?) && @io.closed_write?

        @io.write("") if @io.is_a?(IO) # raises if it is open for reading only
      end

      def write(bytes)
        # Tag the bytes with the stream's encoding, so that it does not transcode them.
        encoding = @io.external_encoding if @io.respond_to?(:external_encoding)
        @io.write(encoding ? String.new(bytes, encoding:) : bytes)
        @io.flush if @io.respond_to?(:flush)
      end

      def replaceable? = false
      def foreign? = !@io.is_a?(IO)
      def to_s = @io.is_a?(IO) ? @io.inspect : "the #{@io.class}"
    end
  end
end
