# frozen_string_literal: true

require "active_support/lazy_load_hooks"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/job_labels"

module Profiler
  # Prepended to ActiveJob::Base, so that the label also covers callbacks and the loading of arguments.
  module ActiveJobLabels
    def perform_now
      JobLabels.around(self.class.name || "(anonymous job)") { super() }
    end

    ActiveSupport.on_load(:active_job, yield: true) { |base| base.prepend(ActiveJobLabels) }
  end
  private_constant :ActiveJobLabels
end
