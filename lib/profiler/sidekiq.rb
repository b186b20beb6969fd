# frozen_string_literal: true

require "sidekiq"
require_relative "integrations/sidekiq_middleware"

Sidekiq.configure_server do |config|
  config.server_middleware { |chain| chain.prepend(Profiler::SidekiqMiddleware) }
end
