# frozen_string_literal: true

require "fileutils"

RSpec.describe "Where the extension cannot run" do
  include UserProgram

  root = UserProgram::ROOT
  # Every file that users require.
  features = ["profiler", *Dir.glob("profiler/*.rb", base: "#{root}/lib").map { _1.delete_suffix(".rb") }]

  # Uses the API as an application does. Its syntax is that of the oldest Ruby.
  application = <<~RUBY
    Profiler.logger = nil
    exporters = [Profiler::Exporters::Directory.new("profiles", max_files: 3), Profiler::Exporters::Datadog.new,
                 Profiler::Exporters::Pyroscope.new(url: "http://127.0.0.1:1")]
    worker = Profiler::Worker.new(exporter: exporters.first, period: 1).start(on_failure_proc: proc {})
    p [Profiler.available?, Profiler.start(out: "a.pb.gz"), Profiler.running?, Profiler.stop]
    p [worker.wait_until_running(timeout_seconds: 1), worker.stop.running?]
    p Profiler.profile(out: "b.pb.gz") { puts "profiled" }
    p Profiler::GCTracker.track { puts "tracked" }
    p Profiler.with_labels(tenant: "acme") { Profiler.with_trace(span_id: 1) { |trace| trace.endpoint = "GET /" } }
    p Profiler::RackMiddleware.new(->(env) { [200, {}, [env[:path]]] }, permit: proc { true }).call(path: "/")
  RUBY
  unchanged = %([false, false, false, nil]\n[false, false]\nprofiled\nnil\ntracked\nnil\n"GET /"\n[200, {}, ["/"]]\n)

  let(:folder) { File.realpath(Dir.mktmpdir) }

  after { FileUtils.rm_rf(folder) }

  describe "on Ruby 2.6", :tools do
    let(:bin) { File.join(ENV.fetch("XDG_CACHE_HOME", "#{Dir.home}/.cache"), "profiler/ruby-2.6/bin") }
    let(:env) { { "PATH" => "#{bin}:#{ENV.fetch("PATH")}", "GEM_HOME" => "#{folder}/gems", "GEM_PATH" => nil } }

    before { skip "bin/setup needs conda to install Ruby 2.6" unless File.directory?(bin) }

    it "installs from a Gemfile, and the application boots with one line that says why profiling is off" do
      FileUtils.mkdir_p("#{folder}/vendor/cache")
      run!("gem", "build", "profiler.gemspec", "--output", "#{folder}/vendor/cache/profiler-#{Profiler::VERSION}.gem",
           chdir: root)
      File.write("#{folder}/Gemfile", "gem 'profiler', require: %w[profiler/auto profiler/rack profiler/gc_tracker]")
      run!("bundle", "install", "--local", env:, chdir: folder)
      line = /\Aprofiler: profiling is off: it needs Ruby 3\.1 or later, and this is 2\.6\.\d+\n\z/

      expect(capture("ruby", "-w", "-e", "require 'bundler'; Bundler.require\n#{application}", env:, chdir: folder))
        .to match([unchanged, line, be_success])
      expect(capture("#{folder}/gems/bin/profiler", "doctor", env:))
        .to match(["", line, having_attributes(exitstatus: 1)])
      expect(Dir.children(folder)).to match_array(%w[Gemfile Gemfile.lock gems vendor])
    end

    it "parses every file that users require, and every stand-in" do
      files = features.map { "#{root}/lib/#{_1}.rb" } + Dir["#{root}/lib/profiler/off/*.rb"]
      run!("ruby", "-e", "ARGV.each { |path| RubyVM::InstructionSequence.compile_file(path) }", *files, env:)
    end
  end

  describe "with an extension that does not load" do
    let(:line) { /\Aprofiler: profiling is off: its extension does not load on Ruby #{RUBY_VERSION} .*_native.*\n\z/ }

    before do
      FileUtils.cp_r("#{root}/lib", folder)
      Dir["#{folder}/lib/**/profiler_native.*"].each { |library| File.write(library, "damaged") }
    end

    def without_extension(script) = capture(RbConfig.ruby, "-I", "#{folder}/lib", "-e", script, chdir: folder)

    it "runs the application unchanged, and gives the loader's reason" do
      expect(without_extension("require 'profiler/auto'; require 'profiler/rack'\n#{application}"))
        .to match([unchanged, line, be_success])
    end

    it "boots Rails with every integration, and has each public name that the real ones have", :tools do
      script = <<~RUBY
        #{BundledGems.activate("rack", "rack-session", "rackup", "railties", "sidekiq", "minitest")}
        #{["logger", *features, "action_controller/railtie"].map { "require #{_1.dump}" }.join("\n")}
        Class.new(Rails::Application) do
          config.eager_load = false
          config.secret_key_base = "test"
          config.logger = Logger.new(nil)
          config.hosts.clear
          config.profiler.permit = proc { false }
          routes.append { root to: proc { [200, {}, ["served"]] } }
        end.initialize!
        puts Rack::MockRequest.new(Rails.application).get("/").body
        exporters = %i[Directory Datadog Pyroscope].map { Profiler::Exporters.const_get(_1) }
        # Without a profile, nobody can call the methods of one.
        modules = (Profiler.constants - %i[Profile Railtie]).map { Profiler.const_get(_1) }.grep(Module)
        [Profiler, *modules, *exporters].each do |owner|
          puts (owner.singleton_methods(false) + owner.instance_methods - Object.instance_methods).map { "\#{owner} \#{_1}" }
        end
      RUBY
      real = run_ruby(script, env: { "PROFILER_ENABLED" => "false", "PROFILER_ATTACHABLE" => "false" }, chdir: folder)
      output, errors, status = without_extension(script)

      expect([errors, status]).to match([line, be_success])
      expect(real).to include("served", "Profiler with_labels", "Profiler::Worker start")
      expect(real.lines - output.lines).to be_empty
    end

    it "skips the specs and tests that need a profile, and runs the others" do
      File.write("#{folder}/a_spec.rb", <<~RUBY)
        require "profiler/rspec"
        RSpec.configuration.profiler_directory = "profiles"
        RSpec.describe "A suite" do
          it("runs", :profile) { expect(1).to eq(1) }
          it("measures") { expect { 1 }.to spend_cpu_in("A#b").at_least(50).percent }
        end
      RUBY

      expect(without_extension("require 'rspec/autorun'; load 'a_spec.rb'"))
        .to match([include("2 examples, 0 failures, 1 pending", "profiling is off"), line, be_success])
      expect(without_extension(<<~RUBY)).to match([include("0 failures, 0 errors, 1 skips"), line, be_success])
        #{BundledGems.activate("minitest")}
        ENV["MT_NO_PLUGINS"] = "1" # those of other installed versions
        require "minitest/autorun"
        require "profiler/minitest"
        Class.new(Minitest::Test) { def test_it = assert_spends_cpu_in("A#b") { 1 } }
      RUBY
    end
  end

  describe "at install", :tools do
    # Runs extconf.rb and make on sources that do not compile, with those constants in place of Ruby's own.
    def installs?(**constants)
      File.write("#{folder}/pretend.rb", constants.map { |name, value| "#{name} = #{value.dump}\n" }.join)
      run!(RbConfig.ruby, "-W0", "-r./pretend", "ext/profiler/extconf.rb", env: { "PROFILER_STRICT" => nil },
                                                                           chdir: folder)
      capture("make", "all", "install", "sitearchdir=#{folder}/installed", chdir: folder).last.success?
    end

    before do
      FileUtils.mkdir_p(%W[#{folder}/ext/profiler #{folder}/lib/profiler/base])
      FileUtils.cp("#{root}/ext/profiler/extconf.rb", "#{folder}/ext/profiler")
      FileUtils.cp("#{root}/lib/profiler/base/platform.rb", "#{folder}/lib/profiler/base")
      File.write("#{folder}/ext/profiler/broken.c", "#error broken\n")
    end

    it "builds nothing for another engine, or for Windows" do
      expect([installs?(RUBY_ENGINE: "truffleruby"), installs?(RUBY_PLATFORM: "x64-mingw-ucrt")]).to all be(true)
      expect(File).not_to exist("#{folder}/mkmf.log")
    end

    it "passes over a failure to compile on a newer Ruby, but not on one that is supported" do
      expect([installs?(RUBY_VERSION: "9.0.0"), installs?]).to eq([true, false])
    end
  end
end
