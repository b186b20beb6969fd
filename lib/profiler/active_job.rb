# frozen_string_literal: true

require "active_support/lazy_load_hooks"
require_relative "integrations/active_job_labels"
