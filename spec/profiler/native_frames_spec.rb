# frozen_string_literal: true

require "stringio"
require "zlib"
require_relative "../fixtures/burner/build"
require_relative "../fixtures/burner/signals"

RSpec.describe "native frames" do
  include UserProgram

  # Whether the build should have them is judged apart from the gem, so that losing them cannot pass for a skip.
  buildable = ENV["PROFILER_PORTABLE"] != "1" && RUBY_PLATFORM.match?(/(x86_64|aarch64)-linux(-gnu)?\z/) &&
              File.exist?("/usr/include/elfutils/libdwfl.h") &&
              (`getconf GNU_LIBC_VERSION`.scan(/\d+/).map(&:to_i) <=> [2, 35]) >= 0

  def logged
    earlier = Profiler.logger
    lines = []
    Profiler.logger = Object.new.tap do |logger|
      %i[info warn].each { |level| logger.define_singleton_method(level) { |line| lines << line } }
    end
    yield
    lines
  ensure
    Profiler.logger = earlier
  end

  it "refuses to go with signals: false" do
    expect { Profiler.start(native: true, signals: false) }.to raise_error(ArgumentError, /SIGPROF.*signals: false/)
  end

  context "without the optional libraries", unless: buildable do
    it "names the package" do
      expect { Profiler.start(native: true) }.to raise_error(Profiler::Error, /libdw-dev/)
      expect(Profiler).not_to be_running
    end

    it "lets a worker go on without them" do
      profiles = []
      lines = logged do
        worker = Profiler::Worker.new(exporter: profiles.method(:push), native: true)
        worker.start
        worker.wait_until_running
        worker.stop
      end
      expect(lines).to include(/libdw-dev.*going on without native frames/)
      expect(profiles).not_to be_empty
    end
  end

  context "with the optional libraries", if: buildable do
    before(:context) do
      @folder = Dir.mktmpdir
      @library = BurnerBuild.into(@folder)
      require @library
    end

    after(:context) { FileUtils.remove_entry(@folder) }

    def profile_once(**options, &)
      Profiler.profile(native: true, interval_ms: 1, time_mode: :cpu, threads: :current, **options, &)
    end

    def profile(**options, &work) = Signals.fair_profile { profile_once(**options, &work) }
    def glimpse(**options, &work) = profile_once(**options) { Signals.enough_in(&work) }
    def requires(library) = ["-r#{library}", "-r#{Signals::PATH}"]

    def names(sample) = sample.frames.reverse.map(&:name)
    def cpu_of(samples) = samples.sum { |sample| sample.values[:cpu] }
    def under(profile, name) = profile.samples.select { |sample| names(sample).include?(name) }
    def percent(profile, name) = 100.0 * cpu_of(under(profile, name)) / profile.totals[:cpu]
    def native_frames(profile) = profile.samples.flat_map(&:frames).select(&:native?).uniq

    # The stacks that reach `leaf`, from the first method of the fixture down to there.
    def paths_to(profile, leaf)
      paths = under(profile, leaf).map do |sample|
        path = names(sample).drop_while { |name| !name.start_with?("Burner.", "(other threads)") }
        path[..path.rindex(leaf)].map { |name| name.start_with?("block ") ? "block" : name }
      end
      paths.uniq
    end

    def profile_in_child(code, *ruby_options, library: @library, env: {})
      out = File.join(Dir.mktmpdir(nil, @folder), "child.pb.gz")
      script = "Profiler.profile(out: ARGV[0], native: true, interval_ms: 1, threads: :current) { #{code} }"
      run!(RbConfig.ruby, *ruby_options, "-I#{UserProgram::ROOT}/lib", "-rprofiler", *requires(library), "-e", script,
           out, env:)
      Profiler::Profile.load(out)
    end

    def copy_of_library
      File.join(Dir.mktmpdir(nil, @folder), "burner.so").tap { |copy| FileUtils.cp(@library, copy) }
    end

    def expect_seventy_thirty(result)
      seventy, thirty = %w[burn_seventy burn_thirty].map { |name| percent(result, name) }
      expect(seventy + thirty).to be > 80
      expect(100 * seventy / (seventy + thirty)).to be_within(5).of(70)
    end

    describe "shares and order" do
      it "follows Ruby to C to a block to C" do
        # In short turns, so that a busy spell, in which signals are scarce, falls on both alike.
        result = profile { 20.times { Burner.outer(70) { Burner.inner(30) } } }
        outer = %w[Burner.outer burner_outer burn_and_yield]

        expect(percent(result, "burn_and_yield") - percent(result, "burn_inner")).to be_within(5).of(70)
        expect(percent(result, "burn_inner")).to be_within(5).of(30)
        expect(paths_to(result, "spin")).to include([*outer, "spin"],
                                                    [*outer, "block", "Burner.inner", "burner_inner", "burn_inner",
                                                     "spin"])
      end

      it "tells apart nested calls of one method, though it ends in a tail call" do
        result = profile { 5.times { Burner.ensured(40) { Burner.ensured(40) { nil } } } }
        call = %w[Burner.ensured ensured_body burn_and_yield]

        expect(paths_to(result, "spin")).to contain_exactly([*call, "spin"], [*call, "block", *call, "spin"])
      end

      it "passes over the interpreter's own C methods" do
        result = glimpse { Burner.outer(0) { [200].each { |ms| Burner.inner(ms) } } }

        expect(paths_to(result, "burn_inner")).to eq(
          [%w[Burner.outer burner_outer burn_and_yield block Array#each block Burner.inner burner_inner burn_inner]]
        )
      end

      it "keeps each tick of one long call, and the time that the clock measured" do
        used = nil
        result = profile { used = Workload.cpu.then { |from| Burner.both(1500) && (Workload.cpu - from) } }

        expect_seventy_thirty(result)
        expect(cpu_of(under(result, "Burner.both")) / 1e9).to be_within(0.075).of(used)
      end

      it "covers a long call without the GVL" do
        result = profile { Burner.both_without_gvl(1500) }

        expect_seventy_thirty(result)
        expect(paths_to(result, "burn_both").map do |path|
          path.last(2)
        end).to all(eq(%w[burner_both_without_gvl burn_both]))
      end

      it "covers calls without the GVL that are briefer than the interval" do
        expect(percent(profile(interval_ms: 9) { 1000.times { Burner.both_without_gvl(0.5) } }, "burn_both")).to be > 70
      end

      it "puts a thread that Ruby does not know under a thread of its own" do
        result = profile(threads: :all, interval_ms: 4) { Burner.both_on_native_thread(1500) }

        expect_seventy_thirty(result)
        expect(under(result, "burn_both").map { |sample| [names(sample).first, sample.labels["thread id"]] }.uniq)
          .to eq([["(other threads)", 0]])
      end

      it "keeps labels, and lays a long call's parts end to end on a timeline" do
        result = profile(timeline: true) { Profiler.with_labels(job: "burn") { Burner.both(1000) } }
        seventy, thirty = %w[burn_seventy burn_thirty].map do |name|
          under(result, name).map { |sample| sample.labels["end_timestamp_ns"] }
        end

        expect(seventy.max).to be < thirty.min
        expect(under(result, "burn_both").map { |sample| sample.labels["job"] }.uniq).to eq(["burn"])
      end
    end

    describe "what is shown" do
      it "shows libz under the Ruby caller" do
        text = Random.new(1).bytes(1 << 20).unpack1("H*")
        result = profile { 3.times { Zlib::Deflate.deflate(text) } }
        in_libz = result.samples.select { |sample| sample.frames.first.library.to_s.include?("libz.so") }

        expect(cpu_of(in_libz)).to be > result.totals[:cpu] / 2
        expect(in_libz.map { |sample| sample.frames.reject(&:native?).first.name }).to all(end_with("deflate"))
      end

      it "shows the regexp engine, and nothing else of the interpreter or the profiler" do
        result = profile(threads: :all, interval_ms: 0.2) { 30.times { ("a" * 300).match?(/(a*)\1[^a]/) } }
        own = result.samples.flat_map(&:frames).select { |frame| File.basename(frame.library.to_s) =~ /ruby|profiler/ }

        expect(percent(result, "onig_search")).to be > (100 - percent(result, "(other threads)")) / 2
        expect(own.group_by(&:address).values.map { |inlined| inlined.map(&:name) }).to all(include(/\Aonig_/))
      end

      it "gives static and inlined functions their file and line" do
        source = File.expand_path("../fixtures/burner/burner.c", __dir__)
        line = File.readlines(source).index { |text| text.include?("void burn_inner(") } + 1
        frame = native_frames(glimpse { Burner.inner(100) }).find { |each| each.name == "burn_inner" }

        expect(frame).to have_attributes(file: source, line:, first_line: line, library: @library)
      end

      it "shows library+offset without symbols, with the build id and an address that can be named later" do
        stripped = copy_of_library.tap { |copy| run!("strip", copy) }
        result = profile_in_child("Signals.enough_in { Burner.inner(100) }", library: stripped)
        offsets = native_frames(result).filter_map { |frame| frame.name[/\Aburner\.so\+(0x\h+)\z/, 1] }.uniq

        expect(run!("addr2line", "-f", "-i", "-e", @library, *offsets).lines(chomp: true)).to include("burn_inner")
        expect(Zlib.gunzip(result.to_pprof)).to include(run!("readelf", "-n", @library)[/Build ID: (\h+)/, 1])
      end

      it "takes no names from a file that has replaced the loaded one" do
        copy = copy_of_library
        other = $LOADED_FEATURES.grep(/profiler_native/).first
        result = profile_in_child("File.unlink(#{copy.dump}); File.symlink(#{other.dump}, #{copy.dump}); " \
                                  "Signals.enough_in { Burner.inner(100) }", library: copy)

        expect(native_frames(result).select { |frame| frame.library == copy }.map(&:name))
          .to all(start_with("burner.so+0x")).and be_any
      end
    end

    describe "a library's files" do
      it "are let go after a flush, and later flushes still name old addresses and new ones" do
        expect(run_ruby(<<~RUBY, @library, Signals::PATH)).to eq("[true, 0]\n" * 3)
          require "profiler"
          ARGV.each { require _1 }
          [[:inner, "burn_inner"], [:both, "burn_seventy"], [:inner, "burn_inner"]].each do |method, function|
            profile = Profiler.profile(native: true, interval_ms: 1) { Signals.enough_in { Burner.send(method, 150) } }
            frames = profile.samples.flat_map(&:frames)
            p [frames.any? { |frame| frame.name == function && frame.file.end_with?("burner.c") },
               Dir["/proc/self/fd/*"].count { |descriptor| File.identical?(descriptor, ARGV[0]) }]
          end
        RUBY
      end

      it "are not needed for an address that was named before" do
        copy = copy_of_library
        result = profile_in_child("Profiler.profile(native: true) { Signals.enough_in { Burner.inner(200) } }; " \
                                  "File.unlink(#{copy.dump})", library: copy)

        expect(native_frames(result)).to include(have_attributes(name: "burn_inner", file: end_with("burner.c")))
      end
    end

    describe "hard stacks" do
      it "crosses a signal handler and a realigned frame" do
        path = paths_to(glimpse { Burner.in_handler(100) }, "burn_inner").first

        expect(path.first(2) + path.last(3)).to eq(%w[Burner.in_handler burner_in_handler handle_signal realign
                                                      burn_inner])
      end

      it "ends a stack whose unwind table points at nothing" do
        expect(paths_to(glimpse { Burner.misdescribed(100) }, "misdescribed"))
          .to include(%w[Burner.misdescribed misdescribed])
      end

      it "marks where a deep C stack is cut" do
        expect(paths_to(glimpse { Burner.deep(1000, 100) }, "burn_inner").map { |path| path.first(3) })
          .to all(eq(%w[Burner.deep (truncated) recurse])).and be_any
      end

      it "holds to max_depth" do
        paths = under(glimpse(max_depth: 9) { Burner.deep(50, 100) }, "burn_inner").map { |sample| names(sample) }

        expect(paths).to all(include("(truncated)")).and be_any
        expect(paths.map { |path| path.count("recurse") }).to all(be <= 3)
      end

      it "works in a fiber" do
        expect(paths_to(glimpse { Fiber.new { Burner.inner(100) }.resume }, "burn_inner"))
          .to eq([%w[Burner.inner burner_inner burn_inner]])
      end

      it "ends at JIT code", if: buildable && defined?(RubyVM::YJIT) do
        result = profile_in_child("10.times { Signals.enough_in { Burner.outer(7) { Burner.inner(3) } } }",
                                  "--yjit-call-threshold=1")

        expect(percent(result, "spin")).to be > 80
        expect(percent(result, "burn_inner")).to be_between(10, 50)
        expect(native_frames(result).map(&:library)).to all(match(/\.so|ruby/))
      end
    end

    describe "other sessions" do
      it "shows them to no session that did not ask" do
        inner = nil
        outer = nil
        lines = logged { outer = Profiler.profile(interval_ms: 1) { inner = glimpse { Burner.inner(200) } } }

        expect(lines).to be_empty
        expect(native_frames(outer)).to be_empty
        # Not shares: the outer session also sees the inner one read symbols.
        expect([cpu_of(under(outer, "Burner.inner")), cpu_of(under(inner, "burn_inner"))]).to all(be > 100_000_000)
      end

      it "says why there are none while SIGPROF is ruled out" do
        result = nil
        lines = logged { Profiler.profile(signals: false) { result = profile_once { Burner.inner(100) } } }

        expect(lines).to include(/no native frames.*signals: false/)
        expect(native_frames(result)).to be_empty
        expect(result.totals[:cpu]).to be >= 100_000_000
      end

      it "loads libdw only when they are asked for" do
        expect(run_ruby(<<~RUBY)).to eq("false\ntrue\n")
          require "profiler"
          [false, true].each { |native| Profiler.profile(native:) { p File.read("/proc/self/maps").include?("libdw") } }
        RUBY
      end

      it "has them in a forked child", :forks do
        out = File.join(@folder, "forked.pb.gz")
        profile_in_child("Burner.inner(20); Process.wait(fork { Profiler.profile(out: #{out.dump}, native: true) " \
                         "{ Signals.enough_in { Burner.both(200) } } })")

        expect(percent(Profiler::Profile.load(out), "burn_both")).to be > 50
      end
    end

    it "goes from `run --native` to a report that can hide them" do
      out = File.join(@folder, "run.pb.gz")
      command = [RbConfig.ruby, "-I#{UserProgram::ROOT}/lib", "#{UserProgram::ROOT}/exe/profiler"]
      run!(*command, "run", "--native", "-o", out, "--", RbConfig.ruby, *requires(@library),
           "-e", "Signals.enough_in { Burner.inner(300) }")

      expect(run!(*command, "report", out)).to include("[native]", "Burner.inner")
      expect(run!(*command, "report", "--json", out)).to include("burn_inner")
      expect(run!(*command, "report", "--hide-native", out).scan(/Burner\.inner|\[native\]/).uniq)
        .to eq ["Burner.inner"]
    end

    it "survives a few seconds of the stress program", :forks do
      expect(run!(RbConfig.ruby, "-I#{UserProgram::ROOT}/lib", "#{UserProgram::ROOT}/spec/stress/native_frames.rb",
                  "2"))
        .to include("native samples")
    end
  end
end
