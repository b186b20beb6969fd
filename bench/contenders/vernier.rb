# frozen_string_literal: true

require "vernier"

module Contenders
  # Vernier measures wall time. Its samples of running threads stand for CPU time.
  class Vernier
    RUNNING = 0

    def modes = [:both]
    def start_heap = ::Vernier.start_profile(mode: :retained)
    def stop = @result = ::Vernier.stop_profile
    def write(path) = @result.write(out: path)

    def start(interval_ms:, **)
      @interval_us = (interval_ms * 1000).round
      ::Vernier.start_profile(interval: @interval_us)
    end

    def each_sample
      @result.threads.each_value do |thread|
        thread[:samples].zip(thread[:weights], thread[:sample_categories]) do |stack, weight, category|
          time_ns = weight * @interval_us * 1000
          yield @result.stack(stack).frames.map(&:label), category == RUNNING ? time_ns : 0, time_ns
        end
      end
    end

    def each_cpu_stack
      @result.threads.each_value do |thread|
        thread[:samples].zip(thread[:weights], thread[:sample_categories]) do |stack, weight, category|
          yield @result.stack(stack).frames.map { [_1.label, _1.filename, _1.line] }, weight if category == RUNNING
        end
      end
    end

    # There is a sample for each live object, so they are summed before their frames are looked up.
    def each_live_stack
      bytes = Hash.new(0)
      @result.threads.each_value { _1[:samples].zip(_1[:weights]) { |stack, size| bytes[stack] += size } }
      bytes.each { |stack, sum| yield @result.stack(stack).frames.map(&:label), sum }
    end
  end
end
