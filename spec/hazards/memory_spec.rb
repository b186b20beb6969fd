# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Memory" do
  include Hazard

  it "does not grow with GVL switches" do
    early, late = result_of(<<~RUBY)
      reader, writer = IO.pipe
      Profiler.start(interval_ms: 0.1)
      Array.new(2) do
        Array.new(2) { Thread.new { #{count(15_000, 1_000_000)}.times { writer.write("x") && reader.read(1) } } }.each(&:join)
        Profiler.stats[:memory_bytes]
      end
    RUBY
    note(early:, late:)
    expect(late).to be < early + 200_000
  end

  it "does not grow from window to window with unique labels and eval" do
    early, late = result_of(<<~RUBY)
      require "objspace"
      Profiler.start(**SIGNAL_FREE)
      number = 0
      Array.new(2) do
        #{count(5, 100)}.times do
          200.times { Profiler.with_labels(request: "x" * 2000 + (number += 1).to_s) { eval("proc { burn(0.0001) }").call } }
          Profiler.flush
        end
        2.times { GC.start }
        ObjectSpace.memsize_of_all(String) + (GC.stat(:heap_live_slots) * 40) + Profiler.stats[:memory_bytes]
      end
    RUBY
    note(early:, late:)
    expect(late).to be < early + 1_000_000
  end

  it "frees the windows that it drops without waiting for the GC" do
    bytes, window_bytes = result_of(<<~RUBY)
      require "objspace"
      GC.disable
      held = Queue.new
      worker = Profiler::Worker.new(exporter: ->(_) { held.pop }, period: 0.02, queue_limit: 1)
      worker.start
      burn(0.01) until worker.stats[:dropped_windows] >= 40
      sizes = ObjectSpace.each_object(Profiler.const_get(:Native)::Document).map { ObjectSpace.memsize_of(_1) }
      held.close
      [sizes.sum, sizes.max]
    RUBY
    expect(bytes).to be < 6 * window_bytes
  end

  it "stops at its caps in a window that never ends, and keeps the time" do
    dropped, bytes, found = result_of(<<~RUBY)
      Profiler.start(interval_ms: 0.1, signals: false)
      started = cpu
      number = 0
      padding = "x" * 100_000
      until Profiler.stats[:dropped_samples] > 100
        Profiler.with_labels(30.times.to_h { ["key \#{_1}", "\#{number += 1}\#{padding[0, 2000]}"] }) { burn(0.0002) }
      end
      spent = cpu - started
      [*Profiler.stats.values_at(:dropped_samples, :memory_bytes), Profiler.stop.totals[:cpu] / 1e9 / spent]
    RUBY
    note(dropped:, bytes:, found:)
    expect([bytes, found]).to match [be < 64_000_000, be > 0.99]
  end
end
