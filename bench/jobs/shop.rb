# frozen_string_literal: true

require "tmpdir"

module Jobs
  # Serves examples/rails with Puma, in one process with five threads.
  class Shop
    def initialize(profiler)
      @profiler = profiler
    end

    # Gives the port.
    def serve
      ENV.update("RAILS_ENV" => "production", "PROFILER_ENABLED" => "false")
      require_relative "../../examples/rails/application"
      require "puma"
      require "puma/server"
      app = ::Shop::Application.tap(&:initialize!)
      server = Puma::Server.new(app, nil, min_threads: 5, max_threads: 5, environment: "production")
      server.add_tcp_listener("127.0.0.1", 0)
      server.run
      server.connected_ports.first
    end

    def start(options:) = @profiler.start(**options).then { nil }
    def stop = @profiler.stop.then { nil }
    def write = Dir.mktmpdir { |directory| @profiler.write(File.join(directory, "profile")) }.then { nil }
    def cpu = Meter.cpu
    def megabytes(field:) = Meter.megabytes(field)
  end
end
