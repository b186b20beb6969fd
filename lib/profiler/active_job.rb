# frozen_string_literal: true

require "active_support/lazy_load_hooks"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/job_labels"

module Profiler
  # Prepended to ActiveJob::Base, so that the label also covers callbacks and the loading of arguments.
  module ActiveJobLabels
    def perform_now
      name = self.class.name || "(anonymous job)"
      JobLabels.around(name) do
        # Active Job returns an exception that `retry_on`, `discard_on` or `rescue_from` has handled.
        result = super()
        JobLabels.failed(name) if Exception === result # rubocop:disable Style/CaseEquality -- it may be a BasicObject
        result
      end
    end

    ActiveSupport.on_load(:active_job, yield: true) { |base| base.prepend(ActiveJobLabels) }
  end
  private_constant :ActiveJobLabels
end
