# frozen_string_literal: true

module Profiler
  # Everything that the profiler has to say goes through here. It never raises.
  module Log
    # The logger until the program sets one. It spares us the logger gem, which the program's Bundler has yet to choose.
    class StandardErrorStream
      def debug(_message = nil) = nil
      def info(_message = nil) = nil

      def warn(message = nil)
        $stderr.write("#{message || (yield if block_given?)}\n")
      end
      alias error warn
    end

    # Keys for `once` can hold a path or a host, so they need a bound.
    REMEMBERED_KEYS = 1000
    # An error that the program sends with Thread#raise must wait outside a `rescue` of ours, or it would be lost.
    ERRORS_WAIT = { StandardError => :never }.freeze

    @logger = StandardErrorStream.new
    @said = {}
    @failures = 0

    class << self
      attr_reader :logger, :failures

      def logger=(logger)
        unless logger.nil? || (logger.respond_to?(:warn) && logger.respond_to?(:info))
          raise ArgumentError, "the logger must be a Logger or nil, not #{logger.inspect}"
        end

        @said.clear
        @logger = logger
      end

      def info(message) = say(:info, message)
      def warn(message) = say(:warn, message)

      def once(key, message)
        return if @said.key?(key)

        @said.clear if @said.size >= REMEMBERED_KEYS
        @said[key] = true
        warn(message)
      end

      # Counts every time, and speaks once.
      def failure(message)
        @failures += 1
        once(message, message)
      end

      # The block's value. If it raises, that counts as a failure of `what`, and the value is nil.
      def contain(what)
        Thread.handle_interrupt(ERRORS_WAIT) do
          yield
        rescue StandardError => e
          failure("#{what}: #{e.message} (#{e.class})")
        end
      end

      private

      def say(level, message)
        Thread.handle_interrupt(ERRORS_WAIT) do
          line = message.encode(Encoding::UTF_8, invalid: :replace, undef: :replace)
          @logger&.public_send(level, "profiler: #{line.gsub(/[[:cntrl:]]/) { |character| character.dump[1..-2] }}")
          nil
        rescue StandardError
          nil
        end
      end
    end
  end
  private_constant :Log
end
