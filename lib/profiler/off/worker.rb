# frozen_string_literal: true

module Profiler
  # Never runs.
  class Worker
    def initialize(*); end

    %i[start stop reset_after_fork].each { |name| define_method(name) { |*| self } }
    %i[running? wait_until_running].each { |name| define_method(name) { |*| false } }
    %i[stats stats_and_reset].each { |name| define_method(name) { {} } }

    def failure
      Error.new("profiling is off: #{Profiler.unavailable_reason}")
    end
  end

  # No worker calls them.
  module Exporters
    class Unavailable < Error; end
    class Rejected < Error; end

    # Keeps no argument, since some are credentials.
    class Datadog
      def initialize(*); end
      def call(_profile); end
      def timeline?; end
    end

    class Pyroscope < Datadog; end

    # Creates nothing.
    class Directory < Datadog
      attr_reader :path

      def initialize(path, *)
        super
        @path = File.expand_path(path)
      end
    end
  end

  # Starts no worker.
  module Auto
    def self.worker; end
  end
end
