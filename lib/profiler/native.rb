# frozen_string_literal: true

require "rbconfig"
require_relative "error"

# A checkout keeps one build for each Ruby. An installed gem has a single one, on the load path.
checkout_build = File.join(__dir__.to_s, RUBY_VERSION[/\d+\.\d+/].to_s, "profiler_native.#{RbConfig::CONFIG["DLEXT"]}")
require File.exist?(checkout_build) ? checkout_build : "profiler/profiler_native"

module Profiler
  private_constant :Native, :Context, :HelperThread
end
