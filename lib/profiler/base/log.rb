# frozen_string_literal: true

module Profiler
  # All of the profiler's log messages go through here. It never raises.
  module Log
    # The default logger. Requiring the logger gem would fix its version before the program's Bundler chooses one.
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
    # Defers the program's Thread#raise until we are outside our own `rescue`, which would otherwise swallow it.
    DEFER_ERRORS = { StandardError => :never }.freeze

    @logger = StandardErrorStream.new
    @logged = {}
    @failures = 0

    class << self
      attr_reader :logger, :failures

      def logger=(logger)
        unless logger.nil? || (logger.respond_to?(:warn) && logger.respond_to?(:info))
          raise ArgumentError, "the logger must be a Logger or nil, not #{logger.inspect}"
        end

        @logged.clear
        @logger = logger
      end

      def info(message) = say(:info, message)
      def warn(message) = say(:warn, message)

      def once(key, message)
        return if @logged.key?(key)

        @logged.clear if @logged.size >= REMEMBERED_KEYS
        @logged[key] = true
        warn(message)
      end

      # Counts each failure, and logs each message only once.
      def failure(message)
        @failures += 1
        once(message, message)
      end

      # The block's value. If it raises, that counts as a failure of `what`, and the value is nil.
      def contain(what)
        Thread.handle_interrupt(DEFER_ERRORS) do
          yield
        rescue StandardError => e
          failure("#{what}: #{e.message} (#{e.class})")
        end
      end

      private

      def say(level, message)
        Thread.handle_interrupt(DEFER_ERRORS) do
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
