# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "Starting other programs" do
  include Hazard

  # It burns CPU for longer than a kernel tick, so a timer left running would kill it.
  let(:program) { ["sh", "-c", "i=0; while [ $i -lt 20000 ]; do i=$((i+1)); done; exit 7"] }

  it "execs in every spelling at the highest rate", :forks do
    rounds = count(2, 143)
    endings = result_of(<<~RUBY)
      require "delegate"
      program = #{program}
      wrapper = Class.new(SimpleDelegator) { def run(program) = exec(*program) }
      spellings = [-> { exec(*program) }, -> { Kernel.exec(*program) }, -> { Process.exec(*program) },
                   -> { exec({ "A" => "b" }, *program, close_others: true) }, -> { wrapper.new(1).run(program) },
                   -> { Thread.new { exec(*program) }.join },
                   -> { trap("USR1") { exec(*program) } && Process.kill("USR1", $$) && sleep }]
      (spellings * #{rounds}).map do |spelling|
        ending_of do
          Profiler.start(**SIGNALS)
          beside_busy_threads(1) { burn(rand * 0.005) || spelling.call }
        end
      end.tally
    RUBY
    note endings
    expect(endings).to eq(7 => 7 * rounds)
  end

  it "is killed through a Method taken before the first session, but only by the process's timer", :forks do
    expect(result_of(<<~RUBY)).to eq ["PROF", ENV["PROFILER_PORTABLE"] ? "PROF" : 7, 7]
      saved = Process.method(:exec)
      [NATIVE, *TRIGGERS].map { |options| ending_of { Profiler.start(**options) && saved.call("sh", "-c", #{program.last.sub("20000", "200000").inspect}) } }
    RUBY
  end

  it "lives with other libraries' patches, by alias or by prepend, before or after its own", :forks do
    outcome = survive(<<~RUBY, flags: ["-w"])
      PLACES = { Kernel => %i[exec trap], Process.singleton_class => %i[_fork] }
      def by_alias = PLACES.each { |owner, names| names.each { owner.class_eval("alias old_\#{_1} \#{_1}; def \#{_1}(...) = print(:a) || old_\#{_1}(...)") } }
      def by_prepend = PLACES.each { |owner, names| names.each { |name| owner.prepend(Module.new { class_eval("def \#{name}(...) = print(:p) || super") }) } }
      def ours = Profiler.start(**SIGNALS)
      $stdout.sync = true
      [%i[by_alias ours], %i[ours by_alias], %i[by_prepend ours], %i[ours by_prepend]].map do |steps|
        ending_of do
          steps.each { send(_1) }
          trap("USR1") {}
          ending_of { exit!(0) }
          exec(*#{program})
        end
      end
    RUBY
    expect(outcome).to have_attributes(result: [7] * 4, output: "aaaaaapppppp", log: "")
  end

  it "goes on sampling after an exec that fails" do
    expect(result_of(<<~RUBY)).to eq [Errno::ENOENT, true, :setitimer]
      Profiler.start(**SIGNALS)
      error = (exec("./missing") rescue $!.class)
      [error, sampling?, Profiler.stats[:trigger]]
    RUBY
  end

  it "leaves system, spawn, backticks and popen as they are" do
    rounds = count(3, 250)
    expect(result_of(<<~RUBY)).to eq [{ 7 => 4 * rounds }, true]
      program = #{program}
      Profiler.start(**SIGNALS)
      ways = [-> { system(*program) }, -> { Process.wait(spawn(*program)) }, -> { `\#{program.last}` },
              -> { IO.popen(program, &:read) }]
      codes = beside_busy_threads { (ways * #{rounds}).map { |way| way.call.then { $?.exitstatus } } }
      [codes.tally, sampling?]
    RUBY
  end
end
