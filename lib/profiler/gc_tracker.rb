# frozen_string_literal: true

# Offers Profiler::GCTracker under the gctrack gem's name too. `require "profiler"` alone leaves GC untouched.

require_relative "../profiler"

GC.const_set(:Tracker, Profiler::GCTracker) unless GC.const_defined?(:Tracker, false)
