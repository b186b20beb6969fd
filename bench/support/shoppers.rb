# frozen_string_literal: true

require "net/http"

# Loads the Rails example over loopback. Each connection asks again as soon as it has its answer.
class Shoppers
  CONNECTIONS = 3
  PATHS = %w[/orders /orders/1 /orders/2 /orders/3].freeze

  def initialize(port)
    @connections = Array.new(CONNECTIONS) do
      Net::HTTP.new("127.0.0.1", port, nil).tap { |http| http.keep_alive_timeout = 15 }.start
    end
  end

  # Each connection asks for each path, `times` over. Gives every request's seconds.
  def visit(times)
    threads = @connections.each_with_index.map do |http, index|
      Thread.new do
        Thread.current.report_on_exception = false
        (PATHS.rotate(index) * times).map { |path| Meter.wall_of { http.get(path).value } }
      end
    end
    threads.flat_map(&:value)
  rescue IOError, SystemCallError, Timeout::Error, Net::HTTPExceptions => e
    raise Child::Failed, e.message
  end
end
