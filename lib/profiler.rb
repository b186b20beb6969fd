# frozen_string_literal: true

require_relative "profiler/version"
require_relative "profiler/native"
require_relative "profiler/profile"
require_relative "profiler/gc_tracker/api"
