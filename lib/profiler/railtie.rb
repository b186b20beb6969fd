# frozen_string_literal: true

require "rails"
require_relative "active_job"
require_relative "integrations/railtie"
