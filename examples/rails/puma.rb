# frozen_string_literal: true

directory File.expand_path(__dir__)
rackup "config.ru"
environment "production"
bind "tcp://127.0.0.1:#{ENV.fetch("PORT", 9292)}"
workers 2
threads 5, 5
preload_app!
