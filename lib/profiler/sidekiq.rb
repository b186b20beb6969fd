# frozen_string_literal: true

require "sidekiq"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/job_labels"

module Profiler
  # Sidekiq server middleware that labels a job's samples with its class.
  class SidekiqMiddleware
    def call(_job, payload, _queue, &block)
      # Active Job's adapter is one class for all jobs; it names the real one under "wrapped".
      JobLabels.around((payload["wrapped"] || payload["class"]).to_s, &block)
    end
  end
end

Sidekiq.configure_server do |config|
  config.server_middleware { |chain| chain.prepend(Profiler::SidekiqMiddleware) }
end
