# frozen_string_literal: true

require_relative "hazard"

RSpec.describe "A program's stubs and fakes" do
  include Hazard

  # Every class method of these is replaced by one that notes its caller and fails.
  let(:doubles) { <<~RUBY }
    REACHED = []
    def with_doubles
      owners = [File, Dir, IO, Time, Process, Random, FileUtils, Socket, Addrinfo].map(&:singleton_class)
      names = owners.to_h { |owner| [owner, (owner.instance_methods - Class.instance_methods) | [:new]] }
      names[Process.singleton_class] -= %i[new wait wait2 fork _fork exit!]
      names[FileUtils.singleton_class] -= %i[new]
      names[Thread.singleton_class] = %i[new start pass list]
      names[Kernel] = %i[sleep rand open]
      active = true
      names.each do |owner, list|
        double = Module.new
        list.each do |name|
          double.define_method(name) do |*arguments, &block|
            next super(*arguments, &block) unless active

            REACHED << "\#{name} at \#{caller(1, 1)[0]}"
            raise "reached a double"
          end
          double.send(:ruby2_keywords, name)
        end
        owner.prepend(double)
      end
      yield
    ensure
      active = false
    end
  RUBY

  it "never reaches one from a session, a worker, an exporter or a fork", :forks do
    pyroscope = PyroscopeServer.new
    agent = DatadogAgent.new
    outcome = survive(<<~RUBY, env: { "PROFILER_SOCKET_DIRECTORY" => folder })
      require "fileutils"
      require "profiler/attachable"
      #{doubles}
      exporters = [Profiler::Exporters::Directory.new("a/b"), Profiler::Exporters::Datadog.new(url: "#{agent.url}"),
                   Profiler::Exporters::Pyroscope.new(url: "#{pyroscope.url.sub("127.0.0.1", "localhost")}")]
      File.write("hosts", "127.0.0.1 localhost")
      resolver = Profiler::Exporters.const_get(:HTTP)::Resolver
      resolver.send(:remove_const, :HOSTS) && resolver.const_set(:HOSTS, "hosts")
      workers = exporters.zip([0.02, 60, 60]).map { |exporter, period| Profiler::Worker.new(exporter:, period:) }
      FileUtils.rm_r("a")
      status = with_doubles do
        workers.each(&:start).each(&:wait_until_running)
        %w[pb.gz html txt json].each { |kind| Profiler.profile(out: "out.\#{kind}") { 500_000.times { nil } } }
        Process.wait2(fork { exit!(REACHED.size) }).last.exitstatus.tap { workers.each(&:stop) }
      end
      [REACHED.uniq, status, workers.map { _1.stats[:failed_exports] }, Dir["out.*"].size, Dir["a/b/*"].any?]
    RUBY
    expect([outcome.result, outcome.log]).to match [[[], 0, [0, 0, 0], 4, true], satisfy { !_1.include?("double") }]
    expect([pyroscope.uploads, agent.uploads]).to all(be_any)
  ensure
    [pyroscope, agent].each { _1&.close }
  end

  it "never reaches one under `profiler run`", :forks do
    File.write(path("program.rb"), <<~RUBY)
      require "fileutils"
      require "socket"
      #{doubles}
      status = with_doubles { Process.wait2(fork { exit!(REACHED.size) }).last }
      print [REACHED, status.exitstatus]
    RUBY
    command = [RbConfig.ruby, File.expand_path("../../exe/profiler", __dir__), "run", "-q", "--", RbConfig.ruby]
    expect(Open3.capture3(*command, "program.rb", chdir: folder).first(2)).to eq ["[[], 0]", ""]
  end

  it "keeps time under Timecop, and writes real files under FakeFS", :tools do
    script = <<~RUBY
      #{BundledGems.activate("timecop", "fakefs", "minitest")}
      require "timecop"
      require "fakefs/safe"
      Timecop.mock_process_clock = true
      require "profiler/minitest"
      worker = Profiler::Worker.new(exporter: Profiler::Exporters::Directory.new("profiles"), period: 0.02)
      FakeFS do
        Timecop.freeze(Time.now + 86_400) do
          worker.start
          sleep 0.01 until worker.stats[:exported_windows] >= 3
          Minitest::Test.new("waits").then { |test| test.refute_profiling(within: 0.05) }
        rescue Minitest::Assertion
          print "the wait ended"
        end
      end
    RUBY
    command = ["timeout", "60", RbConfig.ruby, "-I", File.expand_path("../../lib", __dir__), "-e", script]
    expect(Open3.capture3(*command, chdir: folder).first(2)).to eq ["the wait ended", ""]
    expect(Dir.children(path("profiles")).size).to be >= 3
  end

  it "has no call of a clock, a sleep or a file that passes over Real" do
    lib = File.expand_path("../../lib", __dir__)
    # These run in the `profiler` command alone, or only as the gem loads.
    exempt = %r{\Aprofiler/(cli/(?!.*recorder\.rb)|off/|base/(native|real)|formats/html/assets|minitest|rspec\.rb)}
    call = /(?<![\w:."])((File|FileUtils|Dir|Process|Random|SecureRandom)\.[a-z]|Time\.(now|new|at)|sleep\b[ (][\w\[(])/
    found = Dir.glob("**/*.rb", base: lib).grep_v(exempt).flat_map do |name|
      code = File.readlines(File.join(lib, name)).map { |line| line.sub(/(\A| )# .*/, "").gsub(/"[^"#]*"/, "") }
      code.grep(call).grep_v(/Process\.singleton_class/).map { |line| "#{name}: #{line.strip}" }
    end
    expect(found).to be_empty
  end
end
