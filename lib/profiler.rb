# frozen_string_literal: true

require_relative "profiler/version"
require_relative "profiler/native"
