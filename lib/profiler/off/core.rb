# frozen_string_literal: true

require_relative "integrations"
require_relative "worker"

# The files in this folder replace the public API where the extension cannot run, so that an application boots
# and works unchanged. They run blocks, accept any argument, and measure nothing. Even unsupported Rubies must be
# able to parse them.
module Profiler
  Trace = Struct.new(:root_span_id, :span_id, :endpoint)

  class << self
    attr_accessor :logger

    def profile(*)
      yield
      nil
    end

    def with_labels(*)
      yield
    end

    def with_trace(root_span_id: nil, span_id: nil, endpoint: nil)
      yield Trace.new(root_span_id.to_i, span_id.to_i, endpoint)
    end

    %i[start running?].each { |name| define_method(name) { |*| false } }
    %i[flush stop allocation_count].each { |name| define_method(name) { nil } }

    def retained_heap(*); end

    def stats
      {}
    end
  end

  # These methods raise, because reading a profile needs the extension and there is no harmless result to return.
  class Profile
    class FormatError < Error; end

    %i[load parse merge].each do |name|
      define_singleton_method(name) { |*| raise Error, "profiling is off: #{Profiler.unavailable_reason}" }
    end
  end

  # Behaves like a tracker that cannot be enabled.
  module GCTracker
    { enable: false, disable: true, enabled?: false, start_record: false, end_record: nil }.each do |name, answer|
      define_singleton_method(name) { answer }
    end

    def self.track
      yield
      nil
    end
  end

  begin
    $stderr.write("profiler: profiling is off: #{unavailable_reason}\n")
  rescue IOError, SystemCallError
    nil
  end
end
