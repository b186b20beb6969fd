# frozen_string_literal: true

RSpec.describe "profiler/auto" do
  include_context "with a directory and a log"

  def boot(code = "p Profiler::Auto.worker", **variables)
    env = variables.transform_keys { |name| name.is_a?(Symbol) ? "PROFILER_#{name.upcase}" : name }
    run_program(code, env:, library: "profiler/auto")
  end

  it "writes to tmp/profiles by default" do
    expect(boot("burn(0.1)").err).to eq("")
    expect(method_names(saved_profiles("tmp/profiles"))).to include("Object#burn")
  end

  def process_names = saved_profiles("tmp/profiles").flat_map(&:samples).map { _1.labels["process name"] }.uniq

  it "labels the windows of each program with its name, so that those in one directory can be told apart" do
    FileUtils.mkdir(File.join(directory, "my bin"))
    File.write(File.join(directory, "my bin/rspec"), "sleep 0.01")
    system(RbConfig.ruby, "-I", WorkerHelpers::LIB, "-rprofiler/auto", "my bin/rspec", chdir: directory)
    run_program('$0 = "puma: cluster worker 0"; require "profiler/auto"; sleep 0.01')
    boot("sleep 0.01")
    boot("sleep 0.01", process_name: "nightly import")
    expect(process_names).to contain_exactly("rspec", "puma", "ruby", "nightly import")
  end

  it "names a Rails command", :tools do
    FileUtils.mkdir(File.join(directory, "config"))
    File.write(File.join(directory, "config/application.rb"), <<~RUBY)
      require "rails"
      require "profiler/auto"
      sleep 0.01
      exit
    RUBY
    %w[r c].each { |command| run_program(<<~RUBY) }
      #{BundledGems.activate("rack", "rack-session", "rackup", "railties")}
      APP_PATH = File.expand_path("config/application")
      ARGV.replace(%w[#{command} #{"nil" if command == "r"}])
      require "rails/commands"
    RUBY
    expect(process_names).to contain_exactly("rails runner", "rails console")
  end

  it "reads values as people type them" do
    outcome = boot("wait_for { Profiler::Auto.worker.stats[:exported_windows] > 3 }; Profiler::Auto.worker.stop",
                   enabled: " Yes ", exporter: "Directory", directory: '"profiles"', period: "20 ms", max_files: "2",
                   max_bytes: "1.5 MiB", interval_ms: "10ms", time_mode: ":CPU", gc: "OFF", signals: "Auto",
                   overhead_target_percentage: "1.5%", max_depth: "1_000", heap: "", timeline: "0")
    expect(outcome.err).to eq("")
    expect(saved_profiles.map(&:period_ns)).to eq([10_000_000] * 2)
    expect(saved_profiles.first.sample_types.map(&:name)).to eq(%i[samples cpu rss_growth])
  end

  it "logs one line for each bad value, and runs with the default" do
    bad = { period: "soon", interval_ms: "5s", time_mode: "user", gc: "maybe\n\e[2J", max_files: "1.5", max_bytes: "0",
            signals: "\xFF", max_depth: "-1", overhead_target_percentage: "lots" }
    outcome = boot(**bad)
    expect(outcome.out).to eq("#<Profiler::Worker running, period: 60.0>\n")
    expect(outcome.err.lines).to match_array(bad.keys.map { |name| include("PROFILER_#{name.upcase}=") })
    expect(outcome.err).not_to include("\e")
  end

  it "does nothing when it is not enabled" do
    expect([boot(enabled: "False").out, Dir.children(directory)]).to eq(["nil\n", []])
  end

  it "stays off, and says so, when it cannot tell whether it is enabled" do
    outcome = boot(enabled: "disable")
    expect([outcome.out, Dir.children(directory)]).to eq(["nil\n", []])
    expect(outcome.err).to eq(%(profiler: not started: PROFILER_ENABLED="disable": expected true or false\n))
  end

  {
    "PROFILER_EXPORTER" => { exporter: "statsd" },
    "PROFILER_DIRECTORY" => { directory: "#{__FILE__}/profiles" },
    "PROFILER_URL must be set" => { exporter: "pyroscope" },
    "PROFILER_URL must look" => { exporter: "pyroscope", url: "http://me:se cret@SERVER" },
    "DD_TRACE_AGENT_URL" => { exporter: "datadog", "DD_TRACE_AGENT_URL" => "ftp://me:secret@SERVER" }
  }.each do |message, variables|
    it "boots without a worker, logging #{message}, when there is nowhere to export" do
      server = PyroscopeServer.new
      outcome = boot(**variables.transform_values { |value| value.sub("SERVER", "127.0.0.1:#{server.port}") })
      expect([outcome.out, outcome.err.lines]).to match(["nil\n", [include(message)]])
      expect(outcome.err).not_to include("cret")
    ensure
      server.close
    end
  end

  it "exports to Pyroscope" do
    certificate = SelfSignedCertificate.new
    server = PyroscopeServer.new(credentials: "me:secret", tenant: "team", certificate:)
    boot("burn(0.05)", exporter: "pyroscope", url: server.url, service: "shop", tags: "region:eu, tier=web",
                       username: "me", password: "secret\n", tenant: "team", ca_file: certificate.write(directory))
    expect(server.uploads).to all(have_attributes(service: "shop", tags: include("region" => "eu", "tier" => "web")))
    expect([server.uploads.size, server.refusals]).to eq([2, []])
  ensure
    server.close
  end

  it "exports to the Datadog Agent" do
    agent = DatadogAgent.new
    outcome = boot(exporter: "datadog", "DD_TRACE_AGENT_URL" => agent.url, "DD_PROFILING_UPLOAD_PERIOD" => "90")
    expect([outcome.out, agent.uploads.size]).to eq(["#<Profiler::Worker running, period: 90.0>\n", 1])
  ensure
    agent.close
  end
end
