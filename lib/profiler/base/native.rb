# frozen_string_literal: true

require "rbconfig"
require_relative "error"
require_relative "platform"

# Loads the extension, or else the no-ops in off/. Even unsupported Rubies must be able to parse this file.
module Profiler
  class << self
    # Why profiling is off in this process, or nil.
    attr_reader :unavailable_reason

    def available?
      unavailable_reason.nil?
    end

    private

    # Returns nil, or the reason why loading failed. A checkout and a precompiled gem keep one build for each Ruby
    # version. A gem that was compiled at install has a single build, on the load path.
    def load_extension
      library = "profiler_native.#{RbConfig::CONFIG["DLEXT"]}"
      own_build = File.expand_path("../#{RUBY_VERSION[/\d+\.\d+/]}/#{library}", __dir__.to_s)
      require File.exist?(own_build) ? own_build : "profiler/profiler_native"
      nil
    rescue LoadError => e
      "its extension does not load on Ruby #{RUBY_VERSION} for #{RUBY_PLATFORM} (#{e.message.scrub[/.*/]})"
    end
  end

  @unavailable_reason = Platform.obstacle || load_extension
  if available?
    private_constant :Native, :Context, :HelperThread
    require_relative "real"
  else
    require_relative "../off/core"
  end
end
