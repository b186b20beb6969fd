# frozen_string_literal: true

require "net/http"
require "profiler/rack"
require "profiler/rspec"

# What commits 57a1026 (0.1.0) and 7401def (0.2.0) offered. Users depend on it, so these lists only grow.
RSpec.describe "The released interface" do
  include_context "with the command line"

  session_options = {
    interval_ms: [9, 0.1, 1000], time_mode: %i[both cpu wall], threads: [:all, :current, [Thread.main]],
    max_depth: [3, 65_536], signals: [:auto, true, false], clock: %i[auto getrusage],
    overhead_target_percentage: [nil, 0.01, 100], gc: [true, false], timeline: [true, false],
    allocations: [false], heap: [false], native: [false], exact: [true, false]
  }
  formats = %w[pprof firefox speedscope folded html text]

  # Looks a name up as a program does, to which a private constant is missing.
  def constant(name) = TOPLEVEL_BINDING.eval(name)

  describe "in Ruby" do
    {
      "Profiler" => %w[.profile .start .flush .stop .running? .stats .logger .logger= .with_labels .with_trace
                       .allocation_count .available? .unavailable_reason],
      "Profiler::Trace" => %w[endpoint endpoint= root_span_id span_id],
      "Profiler::Profile" => %w[.load .parse .merge comments default_sample_type duration_ns gc_events period_ns
                                sample_types samples started_at threads timeline? to_pprof totals with_labels write],
      "Profiler::Profile::Sample" => %w[frames labels values],
      "Profiler::Profile::Frame" => %w[address file first_line library line name native? to_h],
      "Profiler::Profile::SampleType" => %w[name unit to_h],
      "Profiler::Profile::ThreadSummary" => %w[id name pid cpu_ns wall_ns gc_ns gvl_wait_ns blocked_ns
                                               cpu_wait_ns fiber_wait_ns to_h],
      "Profiler::Profile::GCEvent" => %w[duration_ns end_timestamp_ns major? pid reason thread_id to_h],
      "Profiler::Worker" => %w[.new start stop running? failure wait_until_running stats stats_and_reset
                               reset_after_fork],
      "Profiler::Exporters::Directory" => %w[.new call path],
      "Profiler::Exporters::Datadog" => %w[.new call],
      "Profiler::Exporters::Pyroscope" => %w[.new call],
      "Profiler::GCTracker" => %w[.enable .disable .enabled? .start_record .end_record .track],
      "Profiler::GCTracker::Report" => %w[pauses total_pause_ns longest_pause_ns own_pauses own_pause_ns
                                          minor_collections major_collections to_h],
      "Profiler::RackMiddleware" => %w[.new call],
      "Profiler::RSpec" => %w[be_profiling spend_cpu_in with_profiler]
    }.each do |name, methods|
      it "has #{name} and its methods" do
        owner = constant(name)
        expect(owner.public_methods.map { ".#{_1}" } + owner.public_instance_methods.map(&:name)).to include(*methods)
      end
    end

    {
      "Profiler.with_trace" => %i[root_span_id span_id endpoint],
      "Profiler::Profile#write" => %i[format],
      "Profiler::Worker#initialize" => %i[exporter! period queue_limit export_timeout],
      "Profiler::Worker#start" => %i[on_failure_proc],
      "Profiler::Worker#wait_until_running" => %i[timeout_seconds],
      "Profiler::Exporters::Directory#initialize" => %i[max_files max_bytes],
      "Profiler::Exporters::Datadog#initialize" => %i[url service env version tags timeout retries backoff ca_file],
      "Profiler::Exporters::Pyroscope#initialize" => %i[url! service tags username password tenant timeout retries
                                                        backoff ca_file],
      "Profiler::RackMiddleware#initialize" => %i[permit on_gc profile]
    }.each do |signature, keywords|
      it "has the keywords of #{signature}, and requires no others than those marked with a !" do
        owner, separator, name = signature.partition(/[.#]/)
        method = separator == "." ? constant(owner).method(name) : constant(owner).instance_method(name)
        optional, required = %i[key keyreq].map { |kind| method.parameters.select { _1.first == kind }.map(&:last) }

        expect(optional + required).to include(*keywords.map { _1.name.delete_suffix("!").to_sym })
        expect(required.map { :"#{_1}!" } - keywords).to be_empty
      end
    end

    it "has its version and its errors" do
      expect(Profiler::VERSION).to be_a(String)
      expect(Profiler::Error).to be < StandardError
      expect([Profiler::Profile::FormatError, Profiler::Exporters::Rejected, Profiler::Exporters::Unavailable])
        .to all(be < Profiler::Error)
    end

    it "has the parts of the RSpec integration" do
      expect(be_profiling).to respond_to(:within)
      expect(spend_cpu_in("A#b")).to respond_to(:at_least, :percent)
      expect(RSpec.configuration).to respond_to(:profiler_directory, :profiler_directory=)
    end

    it "takes each session option, in a session and in a worker" do
      session_options.flat_map { |name, values| values.map { { name => _1 } } }.each do |option|
        expect(Profiler.profile(**option) { nil }).to be_a(Profiler::Profile)
        expect(Profiler::Worker.new(exporter: proc {}, **option)).not_to be_running
      end
    end

    it "takes fibers:" do
      %i[all current].each { |fibers| expect(Profiler.profile(fibers:) { nil }).to be_a(Profiler::Profile) }
    end

    it "takes out: and each format" do
      formats.each { |format| Profiler.profile(out: path(format), format: format.to_sym) { sleep 0.001 } }
      expect(Dir.children(directory)).to match_array(formats)
    end

    it "has the keys of the stats" do
      sampling = %i[samples dropped_samples skipped_samples signals_received sampling_time_ns_min sampling_time_ns_max
                    sampling_time_ns_avg sampling_time_ns_total threads unique_stacks unique_stacks_with_trace
                    memory_bytes effective_interval_ms effective_rate_hz cpu_clock trigger timer exact_samples
                    inexact_samples fibers ractors]
      worker = Profiler::Worker.new(exporter: proc {})

      expect(Profiler.stats).to include(*sampling, :failures)
      expect([worker.stats, worker.stats_and_reset])
        .to all include(*sampling, :windows, :exported_windows, :failed_exports, :dropped_windows, :queued_windows)
    end
  end

  describe "of require paths" do
    include UserProgram

    {
      "profiler" => ["", "Profiler.method(:start)"],
      "profiler/version" => ["", "Profiler::VERSION"],
      "profiler/auto" => ["", "Profiler::Auto.method(:worker)"],
      "profiler/gc_tracker" => ["", "GC::Tracker.method(:enable)"],
      "profiler/rack" => ["", "Profiler::RackMiddleware"],
      "profiler/rspec" => ["", "Profiler::RSpec"],
      "profiler/attachable" => ["ENV['PROFILER_ATTACHABLE'] = 'false'", "Profiler.method(:start)"],
      "profiler/minitest" => ["", "%i[assert_spends_cpu_in refute_spends_cpu_in assert_profiling refute_profiling " \
                                  "with_profiler].all? { Minitest::Test.method_defined?(_1) }", :tools],
      "profiler/active_record" => ["", "ActiveSupport::Notifications.notifier.listening?('sql.active_record')", :tools],
      "profiler/railtie" => ["require 'rails'", "Profiler::Railtie.config.profiler", :tools],
      "profiler/active_job" => ["require 'active_job'", "ActiveJob::Base.ancestors.join[/Profiler/]", :tools],
      "profiler/sidekiq" => ["", "Profiler::SidekiqMiddleware.instance_method(:call)", :tools],
      "profiler/opentelemetry" => ["", "Profiler::SpanProcessor.new(trace_id: false).method(:on_start)", :tools]
    }.each do |feature, (before, offered, *tags)|
      it "has #{feature}", *tags do
        script = "#{before}\nrequire #{feature.dump}\np !!#{offered}"
        expect(run_ruby(script, env: { "PROFILER_ENABLED" => "false" })).to eq("true\n")
      end
    end
  end

  describe "of the command" do
    recording = %w[-o --output --format -n --limit -q --quiet --interval-ms --time-mode --threads --max-depth
                   --signals --no-signals --clock --overhead-target-percentage --[no-]gc --[no-]allocations --[no-]heap
                   --[no-]native --[no-]timeline --[no-]exact]
    reading = %w[-n --limit --metric --source-directory --thread --label --state --method --hide-gems --hide-stdlib
                 --hide-native --since --until]
    serving = %w[-p --port --bind --window]
    {
      "run" => recording + %w[--wait], "serve" => recording + serving + %w[--wait],
      "attach" => recording + serving + %w[-s --seconds -c --children --top --serve --snapshot],
      "report" => reading + %w[--by --json -o --output --format --idle --leaks],
      "annotate" => reading + %w[--file -C --context --idle],
      "diff" => reading + %w[--fail-above --json -o --output --before --after --per-request],
      "ps" => [], "doctor" => %w[-r --require], "version" => []
    }.each do |command, flags|
      it "has #{command} and its flags" do
        declared = output_of(command, "--help").scan(/^ +(?:(-\w), )?(--\S+)/).flatten
        expect(declared).to include(*flags, "-h", "--help")
      end
    end

    it "has the keys of report --json" do
      file = File.expand_path("fixtures/released/0.2.0_ruby_3.4.pb.gz", __dir__)
      expect(json_of("report", "--by", "thread", file)).to include(
        *%i[duration_ns interval_ns too_few_samples units totals notes idle application requests slowest_requests
            queries tests shared_by_tests threads groups],
        **%i[methods lines].to_h { [_1, include(include(:name, :file, :line, :origin, :self, :total))] }
      )
    end

    it "has the flags that stand for a command" do
      expect(%w[-v --version].map { output_of(_1) }).to all eq(output_of("version"))
      expect(%w[-h --help help].map { output_of(_1) }).to all start_with("Usage: profiler")
    end
  end

  describe "of environment variables" do
    include UserProgram

    let(:server) { PyroscopeServer.new }

    after { server.close }

    # What the variables do is in the specs of profiler/auto and of the exporters.
    def variables_read(**env)
      run_ruby(<<~RUBY, env: env.transform_keys(&:name), chdir: directory).split
        $stdout.sync = true
        ENV.singleton_class.prepend(Module.new do
          %i[[] fetch].each { |reader| define_method(reader) { |name, *rest, &block| puts(name) || super(name, *rest, &block) } }
        end)
        require "profiler/auto"
        exit!(0)
      RUBY
    end

    it "has those of a worker" do
      names = %w[ENABLED EXPORTER PERIOD DIRECTORY MAX_FILES MAX_BYTES PROCESS_NAME ATTACHABLE] +
              session_options.keys.map(&:upcase)
      expect(variables_read).to include(*names.map { "PROFILER_#{_1}" })
    end

    it "has the one for the directory of sockets" do
      variables_read(PROFILER_ATTACHABLE: "true", PROFILER_SOCKET_DIRECTORY: directory)
      expect(Dir.children(directory)).to include("profiler-sockets-#{Process.uid}")
    end

    it "has those for Pyroscope" do
      expect(variables_read(PROFILER_EXPORTER: "pyroscope", PROFILER_URL: server.url))
        .to include(*%w[URL SERVICE TAGS TIMEOUT CA_FILE USERNAME PASSWORD TENANT].map { "PROFILER_#{_1}" })
    end

    it "has those for Datadog" do
      names = %w[TRACE_AGENT_URL AGENT_HOST TRACE_AGENT_PORT SERVICE ENV VERSION HOSTNAME GIT_COMMIT_SHA
                 GIT_REPOSITORY_URL TAGS EXTERNAL_ENV PROFILING_UPLOAD_PERIOD PROFILING_UPLOAD_TIMEOUT]
      expect(variables_read(PROFILER_EXPORTER: "datadog", DD_TRACE_AGENT_URL: server.url))
        .to include(*names.map { "DD_#{_1}" }, *%w[URL SERVICE TAGS TIMEOUT CA_FILE].map { "PROFILER_#{_1}" })
    end
  end

  describe "of routes" do
    it "has those of profiler serve" do
      routes = ["", "data.json", "profile.pb.gz", "profile.pb.gz?seconds=2", "firefox.json"]
      in_background("serve", "--", ruby, "-e", "$stdin.read") do |input, output, waiter|
        url = URI(output.gets[/http:\S+/])
        client = Net::HTTP.new(url.host, url.port, nil)
        sleep 0.05 while client.get(url.path).code == "503"

        expect(routes.to_h { [_1, client.get(url.path + _1).code] }).to eq(routes.to_h { [_1, "200"] })
        input.close
        output.read
        waiter.join
      end
    end

    it "has ?profiler in the Rack middleware, and its names in the env and the response" do
      middleware = Profiler::RackMiddleware.new(->(_env) { [201, {}, []] }, permit: ->(_env) { true })
      ["profiler", *formats.map { "profiler=#{_1}" }].each do |query|
        env = { "REQUEST_METHOD" => "GET", "PATH_INFO" => "/users", "QUERY_STRING" => query }
        expect(middleware.call(env)).to match [200, include("x-profiled-status" => "201"), anything]
        expect(env).to include("profiler.endpoint" => "GET /users")
      end
    end
  end
end
