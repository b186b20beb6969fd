# frozen_string_literal: true

require_relative "../programs/load"

module Jobs
  # Times one program with the profiler on and off.
  class Loads
    def initialize(profiler)
      @profiler = profiler
    end

    def prepare(program:, parked:)
      require_relative "../programs/documentation" if program == "rdoc"
      @program = program
      100.times { work(100) } if program == "long_loop" # YJIT compiles a method only after many calls
      threads = Array.new(parked) { Thread.new { Layers.call { sleep } } }
      Thread.pass until threads.all?(&:stop?)
    end

    def start(options:) = @profiler.start(**options).then { nil }
    def time(count:) = Meter.cpu_of { work(count) }

    # CPU seconds of the same work without and with the profiler, in random order.
    def pair(count:, lead_in:, options:)
      %i[off on].shuffle.to_h do |state|
        @profiler.start(**options) if state == :on
        settle(count, lead_in)
        seconds = time(count:)
        @profiler.stop if state == :on
        [state, seconds]
      end
    end

    private

    def work(count)
      @program == "rdoc" ? Layers.call { Documentation.generate("tsort.rb") } : Load.public_send(@program, count)
    end

    # Keeps the cost of starting, and the garbage of the last stop, out of the timed work.
    def settle(count, seconds)
      GC.start(full_mark: false)
      deadline = Meter.now + (seconds * rand(1.0..2.0))
      (@program == "rdoc" ? Load.compute(1) : work((count / 20.0).ceil)) while Meter.now < deadline
    end
  end
end
