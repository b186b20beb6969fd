# frozen_string_literal: true

require "rbconfig"
require_relative "error"

# A checkout keeps one build for each Ruby. An installed gem has a single one, on the load path.
library = "profiler_native.#{RbConfig::CONFIG["DLEXT"]}"
checkout_build = File.expand_path("../#{RUBY_VERSION[/\d+\.\d+/]}/#{library}", __dir__.to_s)
require File.exist?(checkout_build) ? checkout_build : "profiler/profiler_native"

module Profiler
  private_constant :Native, :Context, :HelperThread
end
