# frozen_string_literal: true

require_relative "job_labels"

module Profiler
  # Sidekiq server middleware that labels a job's samples with its class.
  class SidekiqMiddleware
    def call(_job, payload, _queue, &)
      # Active Job's adapter is one class for all jobs; it names the real one under "wrapped".
      JobLabels.around((payload["wrapped"] || payload["class"]).to_s, &)
    end
  end
end
