# frozen_string_literal: true

require_relative "container"

module Profiler
  module Exporters
    class Datadog
      # How to reach the Agent.
      module Agent
        DEFAULT_SOCKET = "/var/run/datadog/apm.socket"
        DEFAULT_TIMEOUT_SECONDS = 30

        class << self
          def url(env)
            url, host, port = %w[TRACE_AGENT_URL AGENT_HOST TRACE_AGENT_PORT].map { Settings.text(env, "DD_#{_1}") }
            return checked(url, "DD_TRACE_AGENT_URL") if url
            return "unix://#{DEFAULT_SOCKET}" if !host && !port && Real::File.socket?(DEFAULT_SOCKET)

            host = "[#{host}]" if host&.match?(/\A\h*:[\h:]*:[\h.]*\z/)
            checked("http://#{host || "127.0.0.1"}:#{port || 8126}", "DD_AGENT_HOST or DD_TRACE_AGENT_PORT")
          end

          def timeout(env)
            Settings.read(env, "DD_PROFILING_UPLOAD_TIMEOUT", :seconds) { |value| Check.seconds(:timeout, value) } ||
              DEFAULT_TIMEOUT_SECONDS
          end

          def headers(env)
            {
              "DD-EVP-ORIGIN" => "profiler", "DD-EVP-ORIGIN-VERSION" => VERSION,
              "Datadog-Container-ID" => Container.id, "Datadog-Entity-ID" => Container.entity_id,
              "Datadog-External-Env" => Settings.text(env, "DD_EXTERNAL_ENV")&.gsub(/[^ -~]/, "_")
            }.compact
          end

          private

          def checked(url, source)
            HTTP::Address.new(url)
            url
          rescue ArgumentError => e
            raise ArgumentError, "#{source} is wrong: #{e.message}"
          end
        end
      end
    end
  end
end
