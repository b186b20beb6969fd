# frozen_string_literal: true

require_relative "../programs/load"

module Jobs
  # Runs all of Load over and over, in one profile that is never flushed.
  class Growth
    WORK = { compute: 50, allocate: 20_000, switch: 500, syscalls: 20_000 }.freeze

    def initialize(profiler)
      @profiler = profiler
    end

    def start(options:) = @profiler.start(**options).then { nil }

    def megabytes_after(seconds:)
      deadline = Meter.now + seconds
      WORK.each { |program, count| Load.public_send(program, count) } while Meter.now < deadline
      GC.start
      Meter.megabytes
    end
  end
end
