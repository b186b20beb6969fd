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

  # With all but the first ending, another thread finds this one dead before Ruby has announced it.
  {
    "returns" => "",
    "is killed" => "Thread.exit",
    "raises" => "Thread.current.report_on_exception = false; raise",
    "loses the GVL as it ends" => "pause_at_end.enable(target_thread: Thread.current)"
  }.each do |ending, last_step|
    it "counts once the time that a thread is kept from a CPU across a flush, when it then #{ending}" do
      expect(result_of(<<~RUBY)).to all be_within(300_000).of(0)
        require "zlib"
        def wall_ns(profiles, ids) = profiles.flat_map(&:threads).select { ids.include?(_1.id) }.sum(&:wall_ns)
        def pause_at_end = TracePoint.new(:thread_end) { sleep(0.01) }
        text = Random.new(1).bytes(300_000)
        Array.new(#{count(10, 200)}) do
          windows = []
          ids = nil
          whole = Profiler.profile(interval_ms: 100) do
            Profiler.start(interval_ms: 100)
            threads = Array.new(6) { Thread.new { Zlib::Deflate.deflate(text); #{last_step} } }
            ids = threads.map(&:object_id)
            windows << Profiler.flush while Thread.pass || threads.any?(&:alive?)
            windows << Profiler.stop
          end
          wall_ns(windows, ids).nonzero? - wall_ns([whole], ids)
        end
      RUBY
    end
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
