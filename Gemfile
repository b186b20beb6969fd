# frozen_string_literal: true

source "https://rubygems.org"

gemspec

gem "rake", "~> 13.0"
gem "rake-compiler", "~> 1.2"
gem "rspec", "~> 3.12"

# Libraries that the specs use and that newer Rubies no longer put on the load path.
gem "logger"
gem "minitest", "~> 5.15"
gem "webrick"

# Other profilers, which ours must live beside.
gem "stackprof"
gem "vernier" if Gem.ruby_version >= Gem::Version.new("3.2.1")

# The groups below serve the default Ruby. PROFILER_TOOLS=1 gives the first to another Ruby too.

# What the specs tagged :tools run against.
group :tools do
  gem "async", "~> 2.0"
  gem "fakefs"
  gem "opentelemetry-instrumentation-action_pack"
  gem "opentelemetry-sdk", "~> 1.4"
  gem "puma", ">= 6.4"
  gem "resque"
  gem "timecop"
  gem "webmock"

  # Two Rubies cover two generations of each framework.
  if Gem.ruby_version >= Gem::Version.new("3.2")
    %w[actionpack activejob activerecord railties].each { |name| gem name, "~> 8.0" }
    gem "rack", "~> 3.1"
    gem "sidekiq", "~> 8.0"

    # On Ruby 3.1 these take minutes to compile.
    gem "falcon"
    gem "sqlite3", "~> 2.0"
  else
    %w[actionpack activejob railties].each { |name| gem name, "~> 7.2.0" }
    gem "connection_pool", "~> 2.5" # Sidekiq 7 allows 3.0, but cannot call it
    gem "rack", "~> 2.2"
    %w[rack-session rackup].each { |name| gem name, "~> 1.0" } # The releases for Rack 2
    gem "sidekiq", "~> 7.3"
  end
end

group :lint do
  gem "rubocop", "~> 1.80"
  gem "steep", "~> 1.9"
end
