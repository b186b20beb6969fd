# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Labels" do
  include Hazard

  # Each of ten methods runs only under the label of its own number. The result is every pair that was sampled.
  def pairs_under(scheduling, **options)
    result_of(<<~RUBY, **options)
      10.times { |number| eval("def task_\#{number} = 2.times { burn(0.0002) || yield }") }
      def task(number, &) = Profiler.with_labels(task: number % 10) { send("task_\#{number % 10}", &) }
      TRIGGERS.flat_map do |options|
        profile = Profiler.profile(**options) { #{scheduling} }
        samples_in(profile, "task_").map { |sample| [sample.frames.map(&:name).join[/task_(\\d)/, 1], sample.labels["task"]] }
      end.uniq
    RUBY
  end

  def never_cross = satisfy { |pairs| pairs.size > 3 && pairs.all? { |ran, labelled| ran == labelled } }

  it "never cross between threads" do
    expect(pairs_under(<<~RUBY)).to never_cross
      Array.new(8) { |first| Thread.new { #{count(40, 2000)}.times { task(first + _1) { sleep 0.0002 } } } }.each(&:join)
    RUBY
  end

  it "never cross between fibers" do
    expect(pairs_under(<<~RUBY)).to never_cross
      fibers = Array.new(#{count(300, 10_000)}) { |number| Fiber.new { task(number) { Fiber.yield } } }
      3.times { fibers.each(&:resume) }
    RUBY
  end

  # Under YJIT, an interrupt that is pending at a switch makes Ruby skip the FIBER_SWITCH hook.
  it "stay on the samples of fibers that switch beside a stream of interrupts" do
    flags = RubyVM.const_defined?(:YJIT) ? %w[--yjit --yjit-call-threshold=1] : []
    expect(result_of(<<~RUBY, flags:)).to be < 0.01
      TEXT, SAME_TEXT = Array.new(2) { "t" * 2_000_000 }
      def compare = TEXT == SAME_TEXT
      def task = loop { Fiber.yield(compare) }
      trap("USR1") {}
      fibers = Array.new(2) { |number| Fiber.new { Profiler.with_labels(task: number) { task } } }.each(&:resume)
      parent = Process.pid
      sender = spawn(RbConfig.ruby, "--disable-gems", "-e", "loop { Process.kill(:USR1, \#{parent}); sleep 0.0001 }")
      profile = Profiler.profile(interval_ms: 0.2) { fibers.each(&:resume) until Profiler.stats[:samples] > 2000 }
      Process.kill(:KILL, sender)
      compared = samples_in(profile, "#compare")
      seconds_of(compared.reject { _1.labels["task"] }, :cpu) / seconds_of(compared, :cpu)
    RUBY
  end

  it "never cross between tasks of the async gem", :tools do
    expect(pairs_under(<<~RUBY, gems: true)).to never_cross
      require "async"
      Async { |root| #{count(300, 10_000)}.times { |number| root.async { task(number) { sleep 0.01 } } } }
    RUBY
  end

  it "are not on the time that a fiber is parked, which is the scheduler's", :tools do
    expect(result_of(<<~RUBY, gems: true)).to match [be < 0.1, be > 0.2]
      require "async"
      profile = Profiler.profile { Async { Profiler.with_labels(task: "parked") { sleep 0.3 } } }
      [profile.samples.select { _1.labels["task"] }, samples_in(profile, "Scheduler")].map { seconds_of(_1, :wall) }
    RUBY
  end
end
