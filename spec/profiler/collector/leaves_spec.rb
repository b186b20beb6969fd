# frozen_string_literal: true

require "json"

RSpec.describe "Self time", :collector do
  include UserProgram

  # Each program works where Ruby checks no interrupts, and then calls `idle`, which has the next safepoint.
  let(:programs) { <<~'RUBY' }
    require "json"
    require "profiler"

    class Work
      NAME, SAME_NAME = Array.new(2) { "n" * 2_000_000 }
      INDEX = (1..50).to_h { [_1.to_s, _1] }
      RECORDS = "#{"r" * 200_000};" * 4

      def idle = nil

      def match
        matched = NAME != SAME_NAME # costly
        idle
        matched
      end

      def fetch
        [1].each do
          idle
          INDEX[NAME] # costly
          idle
        end
      end

      def records
        RECORDS.each_line("rx") { idle } # costly
      end
    end

    PLACES = { match: "Work#match", fetch: "Work#fetch", records: "String#each_line" }.freeze

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def repeat(work, program, count) = count.times { work.send(program) }

    # On a loaded machine neither time nor ticks alone promise enough samples. The CPU clock is not read, because a
    # crowded core stops threads in that call: see docs/architecture.md.
    def run(program, samples: 60)
      work = Work.new
      deadline = now + (samples * Profiler.stats[:effective_interval_ms] / 1000.0)
      repeat(work, program, 20) until now > deadline && Profiler.stats[:samples] >= samples
    end

    # YJIT must compile the program and its loop before a profile begins.
    def warm_up(program) = 40.times { repeat(Work.new, program, 2) && now }

    # The share of this thread's CPU whose Ruby frames the block accepts.
    def share(program, **options)
      warm_up(program)
      samples = Profiler.profile(**options) { run(program) }.samples
      samples = samples.select { _1.labels.values_at("thread name", "state") == %w[main running] }
      samples.sum { yield(_1.frames.reject(&:native?)) ? _1.values[:cpu] : 0 }.fdiv(samples.sum { _1.values[:cpu] })
    end

    # A JIT may call a C method where the interpreter has an instruction, so the nearest Ruby frame counts too.
    def right_share(program, **options)
      costly = File.readlines(__FILE__).each_with_index.filter_map { |text, index| index + 1 if text.end_with?("# costly\n") }
      share(program, **options) do |frames|
        ruby = frames.find { _1.file == __FILE__ }
        ruby&.line == costly[PLACES.keys.index(program)] && [frames[0], ruby].any? { _1.name.start_with?(PLACES[program]) }
      end
    end
  RUBY

  def answer_to(expression, flags = [])
    Dir.mktmpdir do |folder|
      File.write(script = File.join(folder, "work.rb"), "#{programs}\nputs JSON.generate(begin; #{expression}\nend)")
      paths = [File.join(UserProgram::ROOT, "lib"), *$LOAD_PATH.map(&:to_s).grep(/rspec|diff-lcs/)].map { "-I#{_1}" }
      JSON.parse(run!(RbConfig.ruby, *flags, *paths, script), symbolize_names: true)
    end
  end

  def native_frames?
    Profiler.profile(native: true) { nil }
  rescue Profiler::Error
    false
  end

  { "in the interpreter" => [], "under YJIT" => %w[--yjit] }.each do |mode, flags|
    context mode do
      before { skip "this Ruby has no YJIT" if flags.any? && !RubyVM.const_defined?(:YJIT) }

      [{}, { interval_ms: 1 }, { interval_ms: 4, signals: false }, { interval_ms: 4, native: true }].each do |options|
        it "lands on the method and line that spent it, with #{options.empty? ? "the defaults" : options}" do
          skip "this build has no native frames" if options[:native] && !native_frames?

          shares = answer_to("PLACES.keys.to_h { [_1, right_share(_1, **#{options})] }", flags)
          expect(shares).to match(match: be > 0.8, fetch: be > 0.8, records: be > 0.8)
        end
      end

      it "does not let spend_cpu_in blame the next method" do
        expect(answer_to(<<~RUBY, flags)).to eq("Work#match": true, "Work#idle": false)
          require "profiler/rspec"
          extend Profiler::RSpec
          warm_up(:match)
          { "Work#match" => 0.8, "Work#idle" => 0.2 }.to_h do |name, least|
            [name, spend_cpu_in(name, threads: :current).at_least(least).matches?(-> { run(:match) })]
          end
        RUBY
      end
    end
  end

  it "says in its stats that samples are exact, and that few fell back" do
    stats = answer_to("Profiler.profile(interval_ms: 1) { run(:match, samples: 100) } && Profiler.stats")
    expect(stats).to include(exact_samples: true, inexact_samples: be < stats[:samples] / 5)
  end

  it "lands on the next safepoint with exact: false" do
    expect(answer_to(<<~RUBY)).to match [be > 0.5, false]
      [share(:match, interval_ms: 1, exact: false) { _1.first&.name == "Work#idle" }, Profiler.stats[:exact_samples]]
    RUBY
  end
end
