# frozen_string_literal: true

gem "railties", ">= 7.2"
gem "json", "< 3" # Rails 7.2 passes an option that later versions refuse
gem "rack-session" # Without Bundler, an old RubyGems may pick one that does not suit the newest Rack

require "logger"
require "securerandom"
require "rails"
require "action_controller/railtie"

# In your application, these two lines are all that it takes. PROFILER_ENABLED=false leaves the gem out altogether.
unless ENV["PROFILER_ENABLED"] == "false"
  $LOAD_PATH.unshift(File.expand_path("../../lib", __dir__))
  require "profiler/auto"
  require "profiler/railtie"
end

module Shop
  # A small shop with no database.
  class Application < Rails::Application
    config.load_defaults 7.2
    config.root = __dir__
    config.enable_reloading = false
    config.eager_load = true
    config.secret_key_base = SecureRandom.hex(64)
    config.logger = Logger.new($stderr)
    config.log_level = :warn

    routes.append do
      get "/primes", to: "primes#count"
      get "/quote", to: "quotes#show"
      resources :orders, only: %i[index show]
    end
  end
end
