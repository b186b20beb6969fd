# frozen_string_literal: true

require_relative "../../profiler"
require_relative "../worker/count_types"

module Profiler
  # Counts a background job, and labels its samples.
  module JobLabels
    CountTypes.expect

    def self.around(job_class)
      # A job run inline belongs to the request or job that runs it, and must not rename that trace.
      endpoint = job_class unless Context.current_trace&.endpoint
      Profiler.with_labels(job: job_class) do
        Profiler.with_trace(endpoint:) { |_trace| yield }
      end
    end

    # Marks the job as failed when no exception was raised. An inline job's failure does not count against its caller.
    def self.failed(job_class)
      trace = Context.current_trace
      Context.fail_request(trace) if trace && trace.endpoint == job_class
    end
  end
  private_constant :JobLabels
end
