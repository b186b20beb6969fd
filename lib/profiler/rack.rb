# frozen_string_literal: true

require_relative "integrations/rack_middleware"
