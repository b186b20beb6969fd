# frozen_string_literal: true

require_relative "hazard"

# A tick copies its thread's stack, and the copy is checked later. Each scene changes the stack in between, in its own
# way. PROFILER_EXACT_SECONDS, which `rake exact` sets, is how long to sample in all.
RSpec.describe "Exact samples", :collector do
  include Hazard

  modes = { "the interpreter" => [nil, []], "YJIT" => [:YJIT, %w[--yjit --yjit-call-threshold=2]],
            "ZJIT" => [:ZJIT, %w[--zjit]] }
  available = modes.select { |_, (jit)| jit.nil? || RubyVM.const_defined?(jit) }
  seconds = Float(ENV.fetch("PROFILER_EXACT_SECONDS", Hazard::LONG ? 60 : available.size * 0.7)) / available.size

  # One line for each method, as ScriptStacks needs. `left` and `right` spend their time where Ruby checks no
  # interrupts, and each has a C method to itself, so a frame that is put on the wrong caller shows.
  let(:scenes) { <<~'RUBY' }
    def left = (ONE == OTHER) && SHORT.sum
    def right = (ONE == OTHER) && SHORT.count("ab")

    def raiser = (ONE == OTHER) && raise(IOError, "no", [])
    def c_raiser = [1].each { left && Integer(SHORT) }
    def ensurer = begin; raiser; ensure; left; end
    def scene_exceptions = [(ensurer rescue right), (c_raiser rescue right)]

    def thrower = [1].each { (ONE == OTHER) && throw(:out, left) }
    def breaker = [1].cycle { (ONE == OTHER) && (break left) }
    def returner = [1].each { (ONE == OTHER) && (return right) }
    def scene_throw = [catch(:out) { thrower }, right, breaker, returner]

    def left_fiber = Fiber.new { loop { Fiber.yield(ONE == OTHER); Fiber.yield(left) } }
    def right_fiber = Fiber.new { Fiber.yield(ONE == OTHER); right }
    def values = Enumerator.new { |out| out << (ONE == OTHER) << left }
    def scene_fibers = [left_fiber, right_fiber].then { |both| (both * 2).map(&:resume) } << values.next

    def abandoned = Fiber.new { [1].each { Fiber.yield(ONE == OTHER) } }
    def scene_abandoned_fibers = Array.new(50) { abandoned.resume }.tap { GC.start(full_mark: false) }

    def jumper(continuation) = [1].each { (ONE == OTHER) && continuation.call(left) }
    def marker = callcc { |continuation| $again = continuation }
    def scene_callcc = (turns = []; marker; turns << right; turns.size < 3 ? jumper($again) : turns)

    def plain = (SHORT == SHORT_TOO) && plain
    def through_c = [1].each { through_c }
    def overflow = [begin; plain; rescue SystemStackError; left; end, begin; through_c; rescue SystemStackError; right; end]
    def scene_recursion = Fiber.new { overflow }.resume + Thread.new { overflow }.value

    def escaping(local) = (ONE == OTHER) && proc { local + left }
    def binder(local) = [1].each { [2].each { (ONE == OTHER) && binding.local_variable_set(:local, right) } } && local
    def scene_environments = [escaping(1).call, binder(2)]

    def maker(number) = Class.new { class_eval("def self.made_#{number} = (ONE == OTHER) && left", "made.rb", number) }.send("made_#{number}")
    def evaluator = eval("(ONE == OTHER) && right", TOPLEVEL_BINDING.dup, "evaluated.rb")
    def scene_collected_code = Array.new(30) { maker(rand(1..9999)) + evaluator }.tap { GC.start(immediate_sweep: false) }

    Object.define_method(:lasting) { (ONE == OTHER) && left }
    def fresh = Class.new { define_method("call") { (ONE == OTHER) && right } }.new.call
    def scene_define_method = [lasting, fresh, method(:lasting).to_proc.call]

    def ending = Thread.new { left }
    def exiting = Thread.new { (ONE == OTHER) && Thread.exit }
    def endless = Thread.new { loop { right && Thread.pass } }
    def scene_threads = [ending, exiting, endless.kill, endless.tap { Thread.pass }.kill].map(&:value)

    def compactor = (ONE == OTHER) && GC.compact && left
    def scene_compaction = [maker(rand(1..9999)), compactor, lasting]

    def compact_from_now_on = (GC.disable; GC.enable; GC.auto_compact = true) # Ruby 3.1 can crash if it is marking then
    def collector = (ONE == OTHER) && GC.start(immediate_mark: false, immediate_sweep: false).nil? && Array.new(9000, &:to_s).size
    def scene_auto_compaction = begin; compact_from_now_on; [collector, maker(rand(1..9999))]; ensure; GC.auto_compact = false; end

    def replacer = (Object.send(:remove_const, :STEP); Object.const_set(:STEP, 1); Object.alias_method(:swapped, %i[left right].sample))
    def spinner(count) = (done = 0; (done += STEP; replacer if done == count / 2) while done < count; swapped && done) # which is left or right
    def code_collector = (ONE == OTHER) && defined?(RubyVM::YJIT.code_gc) && RubyVM::YJIT.enabled? && RubyVM::YJIT.code_gc
    def scene_invalidation = Array.new(20) { spinner(2000) }.tap { code_collector }

    def scene_tracing = TracePoint.new(:c_call, :line, &HOOK).enable { left } + right
  RUBY

  # Scenes run in their order, since tracing keeps a JIT from compiling for the rest of the process.
  def script(seconds) = <<~RUBY
    require "continuation"
    ONE, OTHER, SHORT, SHORT_TOO = [200_000, 200_000, 2000, 2000].map { "a" * _1 }
    STEP = 1
    HOOK = proc {}
    load(path = File.expand_path("scenes.rb"))
    stacks = ScriptStacks.new(path, %w[String#sum String#count])
    scenes = File.read(path).scan(/def (scene_\\w+)/).flatten
    triggers = [SIGNALS.slice(:interval_ms, :signals), NATIVE, SIGNAL_FREE]
    slice = #{seconds} / (scenes.size * triggers.size)
    $stdout.sync = true

    scenes.product(triggers).map do |scene, options|
      puts "\#{scene} with \#{options}" # names the scene if Ruby crashes
      answer = send(scene)
      faults = []
      before = cpu
      Profiler.start(**options)
      started = cpu
      deadline = now + slice
      faults |= ["a wrong answer"] if send(scene) != answer until now > deadline && Profiler.stats[:samples] >= 5
      least = cpu - started
      profile = Profiler.stop
      most = cpu - before
      total = seconds_of(profile.samples.select { _1.labels["thread id"] == Thread.current.object_id }, :cpu)
      faults << "\#{total} s of CPU, not \#{least} to \#{most}" unless total.between?(least - 1e-4, most + 1e-4)
      seen = profile.samples.select { _1.values[:cpu].positive? }.group_by(&:frames)
      torn = seen.select { |frames, _| stacks.fault(frames) }
      # Only the ticker reads a stack as it changes, but a signal can land while `callcc` writes one back.
      faults |= torn.keys.map { stacks.fault(_1) } if options[:native] && scene != "scene_callcc"
      # One copy stands for all the ticks that the ticker slept through. On a timeline each copy is a sample of its own.
      copies = ->(group) { group.values.flatten.sum { _1.values[:samples].clamp(..(1 if options[:timeline])) } }
      { scene:, faults: faults.first(5), stacks: seen.count { |frames, _| frames.any? { _1.file == path } },
        torn: copies[torn], copies: copies[seen], signals: options[:signals],
        **Profiler.stats.slice(:samples, :exact_samples, :inexact_samples) }
    end
  RUBY

  modes.each do |mode, (_, flags)|
    it "holds the stacks that the program can have, and all of its time, in #{mode}" do
      skip "this Ruby has no #{mode}" unless available.key?(mode)

      File.write(path("scenes.rb"), scenes)
      processes = (seconds / 20).ceil # each well within the watchdog's time
      loading = ["-r", File.join(Hazard::FIXTURES, "script_stacks")]
      runs = Array.new(processes) { result_of(script(seconds / processes), flags: flags + loading) }.flatten
      by_scene = runs.group_by { _1[:scene] }
      by_scene.each do |scene, all|
        note("#{scene}: #{%i[samples inexact_samples torn].to_h { |key| [key, all.sum { _1[key] }] }}")
      end

      expect(runs.flat_map { |run| run[:faults].map { "#{run[:scene]}: #{_1}" } }.uniq.join("\n")).to eq ""
      expect(runs.sum { _1[:torn] }).to be <= runs.sum { _1[:copies] } / 200
      expect(by_scene.select { |_, all| all.sum { _1[:stacks] }.zero? }.keys).to eq []
      expect(runs.map { _1[:exact_samples] }.uniq).to eq [true]
      # A stack that is too deep to copy falls back to the next safepoint, and so can one that is just changing.
      # With signals, `samples` leaves out the ticker's ticks but `inexact_samples` does not, so they are not compared.
      copied = runs.reject { _1[:scene] == "scene_recursion" || _1[:signals] }
      expect(copied.sum { _1[:inexact_samples] }).to be <= copied.sum { _1[:samples] } / 5
    end
  end
end
