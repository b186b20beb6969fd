# frozen_string_literal: true

require "profiler"

# The programs that the specs start are users' programs, outside this project's bundle.
ENV.replace(Bundler.unbundled_env) if defined?(Bundler)

Dir.glob("support/*.rb", base: __dir__).each { |path| require_relative path }

RSpec.configure do |config|
  config.disable_monkey_patching!
  # AddressSanitizer's malloc stays locked in a child if another thread was in it at the fork.
  config.filter_run_excluding(:forks) if ENV["PROFILER_SANITIZE"]&.include?("address")
  config.order = :random
  Kernel.srand(config.seed)
end
