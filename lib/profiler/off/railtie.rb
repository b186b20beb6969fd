# frozen_string_literal: true

module Profiler
  # Takes `config.profiler`, and adds no middleware.
  class Railtie < Rails::Railtie
    config.profiler = ActiveSupport::OrderedOptions.new
  end
end
