# frozen_string_literal: true

require_relative "../programs/applications"
require_relative "../programs/memory_shapes"

module Jobs
  # Runs programs while a profiler measures live memory.
  class Heap
    # A sampler that limits its own cost needs some time to find its rate.
    LEAD_IN_SECONDS = 1.5
    TIMED_SECONDS = 0.75
    SHAPE_METHOD = /\b#{Regexp.union(MemoryShapes.singleton_methods.map(&:name))}\b/

    def initialize(profiler)
      @profiler = profiler
    end

    # For each shape, the live bytes that the profiler reports in its method, and the true figure.
    def bytes(shapes:, options:)
      truths = profiled(options, -> { MemoryShapes.garbage(1000) }) do
        shapes.to_h { |shape| [shape, MemoryShapes.public_send(shape)] }.tap { GC.start }
      end
      # Under YJIT the peers give line 0 for a literal, so the innermost method decides, and not the line.
      reported = Hash.new(0)
      @profiler.each_live_stack { |names, bytes| reported[names.join(" ")[SHAPE_METHOD]] += bytes }
      truths.to_h { |shape, truth| [shape, { reported: reported[shape], truth: }] }
    end

    def prepare(program:) = (@work = Applications.public_send(program)).then { nil }

    # The program's CPU time with the profiler over that without it. The two are measured in random order.
    def cost(options:)
      times = %i[off on].shuffle.to_h do |state|
        GC.start
        [state, state == :on ? profiled(options, @work) { cpu_per_round } : cpu_per_round]
      end
      times[:on] / times[:off]
    end

    private

    def profiled(options, lead_in)
      @profiler.start_heap(**options)
      repeat(lead_in, LEAD_IN_SECONDS)
      yield.tap { @profiler.stop }
    end

    def cpu_per_round
      rounds = nil
      Meter.cpu_of { rounds = repeat(@work, TIMED_SECONDS) } / rounds
    end

    # Returns the number of rounds.
    def repeat(work, seconds)
      deadline = Meter.now + seconds
      (1..).find do
        work.call
        Meter.now > deadline
      end
    end
  end
end
