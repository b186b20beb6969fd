# frozen_string_literal: true

require "rails"
require_relative "../profiler"
require_relative "off/railtie" unless Profiler.available?
return unless Profiler.available?

require_relative "active_job"
require_relative "active_record"
require_relative "integrations/live_actions"
require_relative "rack"

module Profiler
  # Labels a Rails application's requests with `Controller#action`.
  # `config.profiler` takes the options of RackMiddleware.
  class Railtie < Rails::Railtie
    config.profiler = ActiveSupport::OrderedOptions.new

    initializer "profiler.middleware", after: :load_config_initializers do |app|
      options = app.config.profiler.to_h
      unknown = options.keys - %i[permit on_gc profile]
      raise ArgumentError, "config.profiler.#{unknown.first} is not one of permit, on_gc, profile" if unknown.any?

      app.middleware.unshift(RackMiddleware, on_gc: options[:on_gc])
      next unless options[:permit]

      # This goes last in the stack, so that `permit` can see the session and the signed-in user.
      app.middleware.use(RequestProfiler, permit: options[:permit], **options[:profile].to_h)
      ActiveSupport.on_load(:action_controller, yield: true) { |base| base.include(LiveActions) }
    end

    # Most of the application's gems are loaded by now. We check the bundle too, because one may be required later.
    config.after_initialize do
      require_relative "net_http" if defined?(::Net::HTTP) || Gem.loaded_specs.key?("net-http")
      require_relative "redis" if defined?(::RedisClient) || Gem.loaded_specs.key?("redis-client")
    end

    initializer "profiler.endpoint" do
      ActiveSupport::Notifications.subscribe("start_processing.action_controller") do |*, payload|
        # The first action names the request, even if an error page's controller follows it.
        endpoint = payload[:request].env[RackEndpoint::KEY] ||= "#{payload[:controller]}##{payload[:action]}"
        Context.current_trace&.endpoint = endpoint
      end
    end
  end
end
