# frozen_string_literal: true

require "profiler"

Dir.glob("support/*.rb", base: __dir__).each { |path| require_relative path }

RSpec.configure do |config|
  config.disable_monkey_patching!
  config.order = :random
  Kernel.srand(config.seed)
end
