# frozen_string_literal: true

require "opentelemetry"
require_relative "integrations/span_processor"
