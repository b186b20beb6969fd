# frozen_string_literal: true

require "tmpdir"

module Jobs
  # Serves examples/rails in one process: with five threads of Puma, or with Falcon.
  class Shop
    def initialize(profiler)
      @profiler = profiler
    end

    # Gives the port.
    def serve(server: "puma")
      ENV.update("RAILS_ENV" => "production", "PROFILER_ENABLED" => "false")
      require_relative "../../examples/rails/application"
      require_relative "../../lib/profiler/railtie" if defined?(Profiler.start)
      ::Shop::Application.config.active_support.isolation_level = :fiber if server == "falcon"
      send(server, ::Shop::Application.tap(&:initialize!))
    end

    def start(options:) = @profiler.start(**options).then { nil }
    def stop = @profiler.stop.then { nil }
    def write = Dir.mktmpdir { |directory| @profiler.write(File.join(directory, "profile")) }.then { nil }
    def cpu = Meter.cpu
    def megabytes(field:) = Meter.megabytes(field)

    private

    def puma(app)
      require "puma"
      require "puma/server"
      server = Puma::Server.new(app, nil, min_threads: 5, max_threads: 5, environment: "production")
      server.add_tcp_listener("127.0.0.1", 0)
      server.run
      server.connected_ports.first
    end

    def falcon(app)
      require "falcon"
      require "async/http/endpoint"
      endpoint = Async::HTTP::Endpoint.parse("http://127.0.0.1:0")
      bound = Sync { endpoint.bound }
      server = Falcon::Server.new(Falcon::Server.middleware(app, cache: false), bound,
                                  protocol: endpoint.protocol, scheme: endpoint.scheme)
      Thread.new { Sync { server.run.wait } }
      bound.sockets.first.local_address.ip_port
    end
  end
end
