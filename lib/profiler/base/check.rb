# frozen_string_literal: true

module Profiler
  # Checks on the arguments of workers and exporters. Each returns the value or raises ArgumentError.
  module Check
    MAX_SECONDS = 86_400

    class << self
      def seconds(name, value, min: 0.01)
        seconds = Float(value) if value.is_a?(Numeric) && value.real?
        return seconds if seconds && (min..MAX_SECONDS).cover?(seconds)

        raise ArgumentError, "#{name} must be from #{min} to #{MAX_SECONDS} seconds, not #{value.inspect}"
      end

      def count(name, value, min: 1)
        return value if value.is_a?(Integer) && value >= min

        raise ArgumentError, "#{name} must be an Integer of at least #{min}, not #{value.inspect}"
      end

      def callable(name, value)
        value.respond_to?(:call) ? value : raise(ArgumentError, "#{name} must respond to call")
      end
    end
  end
  private_constant :Check
end
