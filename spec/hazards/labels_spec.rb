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

  # The extra variables make Ruby rehash the table that ticks read, and the collections free each copy's labels.
  it "never cross between the tasks of a pool that copies fiber-local variables" do
    expect(pairs_under(<<~RUBY)).to never_cross
      Array.new(3) do
        Thread.new do
          #{count(100, 5000)}.times do |number|
            locals = Profiler.with_labels(task: number % 10) { Thread.current.keys.to_h { [_1, Thread.current[_1]] } }
            rand(100).times { locals[:"extra_\#{rand(1000)}"] = true }
            keys = locals.each { |key, value| Thread.current[key] = value }.keys
            locals.clear
            send("task_\#{number % 10}") { number % 40 == 7 ? GC.start : sleep(0.0002) }
            keys.each { Thread.current[_1] = nil }
          end
        end
      end.each(&:join)
    RUBY
  end

  it "never cross between fibers" do
    expect(pairs_under(<<~RUBY)).to never_cross
      fibers = Array.new(#{count(300, 10_000)}) { |number| Fiber.new { task(number) { Fiber.yield } } }
      3.times { fibers.each(&:resume) }
    RUBY
  end

  # Ruby skips the FIBER_SWITCH hook when an interrupt raises in the fiber that is entered. Under a JIT no job follows.
  it "stay on the samples of a fiber that is interrupted as it is entered" do
    flags = ["-r", Hazard.extension("careless")]
    flags += %w[--yjit --yjit-call-threshold=1] if RubyVM.const_defined?(:YJIT)
    expect(result_of(<<~RUBY, flags:)).to eq ["kept"]
      TEXT, SAME_TEXT = Array.new(2) { "t" * 20_000_000 }
      def compare = TEXT == SAME_TEXT
      def task = loop { begin; Fiber.yield; rescue IOError; compare; end }
      fiber = Fiber.new { Profiler.with_labels(task: "kept") { task } }.tap(&:resume)
      trap("USR1") { raise IOError }
      profile = Profiler.profile(interval_ms: 0.2) { 100.times { Careless.signal_and_resume(fiber) } }
      samples_in(profile, "#compare").map { _1.labels["task"] }.uniq
    RUBY
  end

  it "never cross between tasks of the async gem", :tools do
    expect(pairs_under(<<~RUBY, gems: true)).to never_cross
      require "async"
      Async { |root| #{count(300, 10_000)}.times { |number| root.async { task(number) { sleep 0.01 } } } }
    RUBY
  end
end
