# frozen_string_literal: true

RSpec.describe "profiler doctor" do
  include_context "with the command line"

  def doctor(*arguments, **options)
    out, err, status = profiler("doctor", *arguments, **options)
    expect([out, err, status]).to match([start_with("profiler #{Profiler::VERSION} on ruby #{RUBY_VERSION}"), "",
                                         be_success])
    out
  end

  # What follows each feature's name.
  def findings(...) = doctor(...).scan(/^  (\S.*?)  +((?:on|off) .*)/).to_h
  def marks(output) = output.scan(/^  (\S.*?)  +[\d.]+ \S*s +[\d.]+ m?s  (\w+)$/).to_h

  it "shows what works here, and leaves no file" do
    expect(findings).to include(
      "exact samples" => /\Aon /, "trigger" => /\Aon .*SIGPROF/, "clock" => /\Aon /, "fibers" => /\Aon /,
      "native frames" => /\Aon /, "GVL waits" => RUBY_VERSION.start_with?("3.1") ? /\Aoff .*3\.2/ : /\Aon /,
      "Ractors" => RUBY_VERSION.match?(/\A3\.[12]\./) ? /\Aoff .*3\.3/ : /\Aon /
    )
    expect(Dir.children(directory)).to be_empty
  end

  it "says why the libraries that it is told to load turn features off" do
    write_file("mysql2/mysql2.rb", "")
    write_file("ractor.rb", "Warning[:experimental] = false; $ractor = Ractor.new { Ractor.receive }")

    expect(findings("-r", "./mysql2/mysql2", "--require", "./ractor")).to include(
      "trigger" => /\Aoff .*mysql2 is loaded/, "native frames" => "off  they need SIGPROF",
      "memory" => /\Aoff .*Ractor/, "fibers" => RUBY_VERSION < "4" ? /\Aoff .*another Ractor/ : /\Aon /
    )
  end

  it "says why samples are not exact, and that fibers depend on them" do
    write_file("patch.rb", "Kernel.singleton_class.undef_method(:binding)")

    expect(findings("-r", "./patch"))
      .to include("exact samples" => /\Aoff .*next safepoint/, "fibers" => "off  they need exact samples")
  end

  it "finds that the profile of a known program agrees with the program's clocks", :collector do
    output = doctor

    expect(marks(output)).to eq({ "CPU of a Ruby loop" => "ok", "CPU of a C method" => "ok",
                                  "CPU of another thread" => "ok", "wall time of a sleep" => "ok" }), output
    expect(output).to end_with("The profile agrees with the clocks, to within 15%.\n")
  end

  it "marks the times that differ from the clocks" do
    write_file("fast_cpu.rb", <<~RUBY)
      Process.singleton_class.prepend(Module.new do
        def clock_gettime(clock, *) = clock == Process::CLOCK_THREAD_CPUTIME_ID ? 3 * super : super
      end)
    RUBY
    output = doctor("-r", "./fast_cpu")

    expect(marks(output).values).to eq(%w[wrong wrong wrong ok]), output
    expect(output).to end_with("Do not trust such times here.\n")
  end

  it "says so where there is no clock to compare with" do
    write_file("no_cpu.rb", <<~RUBY)
      Process.singleton_class.prepend(Module.new do
        def clock_gettime(clock, *) = clock == Process::CLOCK_THREAD_CPUTIME_ID ? raise(Errno::EINVAL) : super
      end)
    RUBY

    expect(doctor("-r", "./no_cpu")).to end_with("because Ruby cannot read a thread's CPU clock.\n")
  end

  it "names a library that does not load" do
    expect(profiler_here("doctor", "-r", "./missing"))
      .to match(["", %r{\Aprofiler: cannot load \./missing: .*LoadError.\n\z}, 1])
  end
end
