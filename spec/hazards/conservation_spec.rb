# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Flushing" do
  include Hazard

  # A session that is flushed at random runs between two that are not: one started before it and stopped after it,
  # and one the other way round. For each thread, its windows must add up to something between those two.
  it "conserves every thread's totals" do
    seeds = Array.new(count(4, 100)) { |offset| RSpec.configuration.seed + offset }
    runs = result_of(<<~RUBY)
      def totals(profiles) = profiles.flat_map(&:threads).reject { _1.id.zero? }.group_by(&:id)
                                     .transform_values { |parts| [parts.sum(&:cpu_ns), parts.sum(&:wall_ns)] }
      def step(random) = [-> { burn(random.rand(0.003)) }, -> { sleep(random.rand(0.005)) }, -> { Thread.pass },
                          -> { Array.new(5000, &:to_s) }].sample(random:).call

      #{seeds}.map do |seed|
        random = Random.new(seed)
        options = { interval_ms: [0.1, 1, 9, 100].sample(random:), signals: random.rand < 0.5, timeline: random.rand < 0.5 }
        windows = []
        inner = nil
        outer = Profiler.profile(**options) do
          Profiler.start(**options)
          inner = Profiler.profile(**options) do
            threads = Array.new(random.rand(1..4)) do
              Thread.new(Random.new(random.rand(1 << 32))) { |own| own.rand(1..30).times { step(own) } }
            end
            random.rand(1..20).times { step(random).then { windows << Profiler.flush } }
            threads.each(&:join)
          end
          windows << Profiler.stop
        end
        [seed, totals([inner]), totals(windows), totals([outer]), windows.sum(&:duration_ns).between?(inner.duration_ns, outer.duration_ns)]
      end
    RUBY
    runs.each do |seed, inner, windows, outer, gapless|
      bounds = inner.to_h do |id, least|
        [id, least.zip(outer.fetch(id)).map { |low, high| be_between(low - 10_000, high + 10_000) }]
      end
      expect([seed, gapless, windows]).to match [seed, true, bounds]
    end
  end

  it "counts once the time that a thread is kept from a CPU across a flush" do
    expect(result_of(<<~RUBY)).to all be_within(300_000).of(0)
      require "zlib"
      def wall_ns(profiles) = profiles.flat_map(&:threads).reject { [0, Thread.main.object_id].include?(_1.id) }.sum(&:wall_ns)
      text = Random.new(1).bytes(300_000)
      Array.new(#{count(10, 200)}) do
        windows = []
        whole = Profiler.profile(interval_ms: 100) do
          Profiler.start(interval_ms: 100)
          threads = Array.new(6) { Thread.new { Zlib::Deflate.deflate(text) } }
          windows << Profiler.flush while Thread.pass || threads.any?(&:alive?)
          windows << Profiler.stop
        end
        wall_ns(windows) - wall_ns([whole])
      end
    RUBY
  end

  it "counts no running samples for the time that the process was stopped" do
    samples, cpu_ms = result_of(<<~RUBY)
      profile = Profiler.profile(interval_ms: 1, signals: false, time_mode: :cpu) do
        stopper = Process.detach(spawn("for _ in 1 2 3 4; do kill -STOP $PPID; sleep 0.2; kill -CONT $PPID; sleep 0.01; done"))
        nil while stopper.alive?
      end
      [profile.totals[:samples], profile.totals[:cpu] / 1e6]
    RUBY
    expect(samples).to be < (2 * cpu_ms) + 100
  end
end
