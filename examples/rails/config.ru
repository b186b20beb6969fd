# frozen_string_literal: true

require_relative "application"

run Shop::Application.tap(&:initialize!)
