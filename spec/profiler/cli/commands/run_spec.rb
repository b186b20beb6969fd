# frozen_string_literal: true

RSpec.describe "profiler run" do
  include_context "with the command line"

  # Each of these methods burns 80 ms of CPU, as Workload.burn does, and writes down what its clock counted.
  let(:work) do
    <<~RUBY
      def cpu_ns = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :nanosecond)
      %w[first second third].each do |name|
        eval <<~METHOD
          def \#{name}
            finish = (from = cpu_ns) + 8e7
            20_000.times { nil } while (used = cpu_ns) < finish || (used > finish + 1e7 && finish = used + 2e7)
            File.write("#{directory}/\#{name}.ns", used - from)
          end
        METHOD
      end
    RUBY
  end

  def script(code, name = "script.rb") = write_file(name, "#{work}\n$stdout.sync = true\n#{code}")
  def run(code, *options, **spawning) = profiler("run", *options, "--", ruby, script(code), **spawning)
  def profile(name = "profile.pb.gz") = Profiler::Profile.load(path(name))
  def samples_in(name) = profile.samples.select { |sample| sample.frames.any? { _1.name.end_with?("##{name}") } }
  def pids_in(name) = samples_in(name).map { |sample| sample.labels["pid"] }.uniq
  def cpu_in(name) = samples_in(name).sum { |sample| sample.values[:cpu] }
  def cpu_error_in(name) = cpu_in(name) - Integer(File.read(path("#{name}.ns")))

  it "leaves the command its input, output, arguments and status, and prints the hottest methods" do
    file = script("first; sleep 0.1; p [$stdin.read, ARGV]; exit 7")
    out, err, status = profiler("run", ruby, file, "-o", "$HOME; *", stdin_data: "typed")
    expect([out, status.exitstatus]).to eq([%(["typed", ["-o", "$HOME; *"]]\n), 7])
    expect(err).to match(/CPU +of .* Wall +of .* Method/)
    expect(err).to include("Object#first", "Kernel#sleep", "wrote profile.pb.gz")
    expect(cpu_error_in("first")).to be_between(ms(-40), ms(40))
  end

  it "passes session options on, and writes each output" do
    _, err, = run("first", "-q", "--interval-ms", "2", "--time-mode", "cpu", "-o", "a b.pb.gz", "-o", "a.txt", "-o",
                  "a.json")
    expect(err).to eq("")
    expect(profile("a b.pb.gz")).to have_attributes(period_ns: ms(2), timeline?: true)
    expect(profile("a b.pb.gz").totals).not_to include(:wall)
    expect(File.read(path("a.txt"))).to include("Object#first")
  end

  it "refuses a wrong option or output before the command runs" do
    { %w[--interval-ms 5000] => 2, %w[--time-mode fast] => 2, %w[--max-depth deep] => 2, %w[-o no/such.pb.gz] => 1 }
      .each do |options, status|
      expect(profiler_here("run", *options, "--", "touch", "ran")).to match(["", /\Aprofiler: .*\n\z/, status])
    end
    expect(File).not_to exist(path("ran"))
  end

  it "exits as a shell does for a command that cannot start" do
    expect(profiler("run", "--",
                    "./missing")).to match(["", /missing: command not found/, have_attributes(exitstatus: 127)])
    expect(profiler("run", "--", write_file("data", ""))).to match(["", /denied/, have_attributes(exitstatus: 126)])
  end

  it "fails, and keeps an older profile, when no Ruby ran" do
    write_file("profile.pb.gz", "older")
    expect(profiler("run", "--", "true")).to match(["", /no Ruby process/, have_attributes(exitstatus: 1)])
    expect(File.read(path("profile.pb.gz"))).to eq("older")
  end

  it "keeps the profile when the command removes the output's directory" do
    Dir.mkdir(path("out"))
    _, err, status = run("Dir.rmdir('out')", "-q", "-o", "out/a.pb.gz", env: { "TMPDIR" => directory })
    expect(status.exitstatus).to eq(1)
    expect(Profiler::Profile.load(err[/kept the profile as (.*)/, 1]).sample_types.map(&:name)).to include(:cpu)
  end

  describe "following processes" do
    it "labels forked and spawned children with their pid, and counts nothing twice", :forks do
      script("third", "child.rb")
      out, = run("first; puts $$, Process.wait(fork { second }), Process.wait(spawn(RbConfig.ruby, 'child.rb'))")
      expect(%w[first second third].map { pids_in(_1) }).to eq(out.split.map { [_1.to_i] })
      expect(cpu_error_in("first")).to be < ms(50)
    end

    it "saves at each kind of exit!", :forks do
      _, _, status = run("fork { first; Process.exit!(0) }; fork { second; Kernel.exit! }\n" \
                         "Process.waitall; third; exit!(3)")
      expect([status.exitstatus, *%w[first second third].map { pids_in(_1).size }]).to eq([3, 1, 1, 1])
    end

    it "covers both sides of an exec, and goes on after one that fails" do
      script("third", "next.rb")
      run("first; (exec('./missing') rescue second); exec(RbConfig.ruby, 'next.rb')")
      expect(%w[first second third].map { cpu_error_in(_1) }).to all(be_between(ms(-40), ms(50)))
    end

    it "waits for a daemon on request", :forks do
      run("first; Process.daemon; second", "--wait")
      expect(pids_in("first") | pids_in("second")).to have_attributes(size: 2)
    end

    it "says which process was killed before it could save", :forks do
      out, err, = run("r, w = IO.pipe; pid = fork { w.puts; sleep }; r.gets; Process.kill(9, pid); p Process.wait(pid)")
      expect(err).to include("1 process (#{out.chomp}): killed before saving")
    end

    it "lets another Ruby run, unprofiled" do
      write_file("other.rb", 'Object.send(:remove_const, :RUBY_VERSION); RUBY_VERSION = "2.7.8"')
      out, err, status = run("system(RbConfig.ruby, '-r./other', '-e', 'p defined?(Profiler)')")
      expect([out, err, status]).to match(["nil\n", include("not profiled: it is Ruby 2.7.8"), be_success])
    end
  end

  describe "signals" do
    let(:counter) do
      <<~'RUBY'
        count = 0
        trap(:INT) { count += 1; $stdout.syswrite("int\n") }
        trap(:USR1) { $stdout.syswrite("#{count}\n"); exit }
        $stdout.syswrite("ready\n")
        sleep
      RUBY
    end

    { "Ctrl-C" => -1, "an interrupt for profiler alone" => 1 }.each do |kind, sign|
      it "delivers #{kind} once" do
        in_background("run", "-q", "--", ruby, script(counter)) do |_, output, waiter|
          output.gets
          Process.kill("INT", sign * waiter.pid)
          expect(output.gets).to eq("int\n")
          Process.kill("USR1", waiter.pid)
          expect([output.read, waiter.value]).to match(["1\n", be_success])
        end
      end
    end

    %w[INT TERM].each do |signal|
      it "writes the profile, then dies of #{signal} as the command did" do
        in_background("run", "--", ruby, script("first; puts; sleep")) do |_, output, waiter|
          output.gets
          Process.kill(signal, waiter.pid)
          expect(waiter.value.termsig).to eq(Signal.list.fetch(signal))
          expect(cpu_in("first")).to be_positive
        end
      end
    end

    it "leaves a signal ignored, as under nohup" do
      out, = Open3.capture2("sh", "-c", 'trap "" HUP; exec "$@"', "sh", *executable, "run", "-q", "--",
                            ruby, "-e", "p trap(:HUP, 'DEFAULT')", chdir: directory)
      expect(out).to eq(%("IGNORE"\n))
    end
  end

  describe "the command's environment" do
    it "activates no gem, and keeps RUBYOPT" do
      write_file("mine.rb", "MINE = 1")
      code = "at_exit { p MINE, Gem.loaded_specs.keys.sort }"
      env = { "RUBYOPT" => "-w -r./mine" }
      plain, = Open3.capture2(env, ruby, "-e", code, chdir: directory)
      expect(profiler("run", "-q", "--", "env", ruby, "-e", code, env:)).to match([plain, "", be_success])
    end

    it "covers the at_exit blocks of libraries given with -r" do
      profiler("run", "--", ruby, "-r#{script("at_exit { first }")}", "-e", "")
      expect(cpu_in("first")).to be_positive
    end

    it "covers them in a Ruby that loads those libraries before ours" do
      profiler("run", "--", "env", ruby, "-r#{script("at_exit { first }")}", "-e", "")
      expect(cpu_in("first")).to be_positive
    end

    it "works under bundle exec, where the program can use labels" do
      write_file("Gemfile", "")
      bundle = write_file("bundle", 'require "bundler"; require "bundler/cli"; Bundler::CLI.start(ARGV)')
      file = script('require "profiler"; Profiler.with_labels(step: "one") { first }')
      _, err, status = profiler("run", "--", ruby, bundle, "exec", ruby, file)
      expect(status).to be_success, err
      expect(samples_in("first").map { _1.labels["step"] }).to include("one")
    end

    it "keeps a second copy of the gem in the program's Gemfile from loading" do
      write_file("copy/profiler.gemspec", 'Gem::Specification.new("profiler", "0.1") { _1.summary = _1.author = "x" }')
      write_file("copy/lib/profiler.rb", 'abort "loaded twice"')
      write_file("Gemfile", 'gem "profiler", path: "copy"')
      out, err, = run('require "bundler/setup"; Bundler.require; p Profiler.running?')
      expect(out).to end_with("true\n"), err
    end

    it "works with rake and rspec", :tools do
      script("task(:default) { first }", "Rakefile")
      script('RSpec.describe("it") { it("works") { second } }', "a_spec.rb")
      _, err, status = profiler("run", "--", "sh", "-c", "rake && rspec a_spec.rb")
      expect(status).to be_success, err
      expect([cpu_in("first"), cpu_in("second")]).to all(be_positive)
    end

    it "works from a directory with spaces in its name" do
      FileUtils.cp_r(%w[exe lib].map { File.join(root, _1) }, directory)
      Open3.capture3({ "TMPDIR" => directory }, ruby, "exe/profiler", "run", "env", ruby, script("first"),
                     chdir: directory)
      expect(cpu_in("first")).to be_positive
      expect(Dir.glob("profiler-*", base: directory)).to be_empty
    end
  end
end
