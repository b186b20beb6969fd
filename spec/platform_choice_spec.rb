# frozen_string_literal: true

require "fileutils"
require "rubygems/package"
require "zlib"
require_relative "../rakelib/gems/platforms"

# Real Bundler and RubyGems choose among empty gems that have our gems' platforms and requirements.
RSpec.describe "the choice of a precompiled gem" do
  include UserProgram

  let(:folder) { File.realpath(Dir.mktmpdir) }
  let(:source) { "file://#{folder}/source" }

  before do
    File.write("#{folder}/Gemfile", "gem 'profiler', source: '#{source}'")
    File.write("#{folder}/pretend.rb", <<~RUBY)
      RbConfig::CONFIG["arch"] = ENV.fetch("PLATFORM")
      Gem::Platform.instance_variable_set(:@local, nil)
      Gem.platforms = []
    RUBY
    publish(["ruby", *Gems::Platforms::TRIPLES.keys].map { |platform| stand_in(platform) })
  end

  after { FileUtils.rm_rf(folder) }

  # RubyGems before 3.3.22 drops "-gnu" from a platform that it parses, so the platform is given in parts.
  def stand_in(platform)
    Gem::Specification.new("profiler", "1") do |spec|
      spec.platform = Gem::Platform.new(platform.split("-")) unless platform == "ruby"
      spec.required_rubygems_version = Gems::Platforms::RUBYGEMS unless platform == "ruby"
    end
  end

  def publish(specs)
    FileUtils.mkdir_p(%W[#{folder}/source/gems #{folder}/source/quick/Marshal.4.8])
    specs.each do |spec|
      Gem::DefaultUserInteraction.use_ui(Gem::SilentUI.new) do
        Gem::Package.build(spec, true, false, "#{folder}/source/gems/#{spec.file_name}")
      end
      File.binwrite("#{folder}/source/quick/Marshal.4.8/#{spec.spec_name}.rz", Zlib.deflate(Marshal.dump(spec)))
    end
    list = specs.map { |spec| [spec.name, spec.version, spec.platform.to_s] }
    { specs: list, latest_specs: list, prerelease_specs: [] }.each do |name, entries|
      File.binwrite("#{folder}/source/#{name}.4.8.gz", Zlib.gzip(Marshal.dump(entries)))
    end
  end

  # The names of the gems that the command installs on that platform.
  def installed_by(*command, on:)
    env = { "PLATFORM" => on, "RUBYOPT" => "-r#{folder}/pretend", "HOME" => folder, "BUNDLE_PATH" => "#{folder}/#{on}" }
    run!(*command, env:, chdir: folder)
    Dir.glob("#{folder}/#{on}/**/gems/profiler-*").map { |path| File.basename(path) }
  end

  def gem_for(platform) = Gem.rubygems_version >= Gem::Version.new("3.3.22") ? "profiler-1-#{platform}" : "profiler-1"

  { "x86_64-linux" => "x86_64-linux-gnu", "aarch64-linux-musl" => "aarch64-linux-musl" }.each do |machine, platform|
    it "gives #{machine} its own gem from Bundler, or the source gem if RubyGems cannot tell musl from glibc" do
      expect(installed_by("bundle", "install", on: machine)).to eq [gem_for(platform)]
    end

    it "gives #{machine} the same from gem install" do
      expect(installed_by("gem", "install", "profiler", "--no-document", "--clear-sources", "--source", source,
                          "--install-dir", machine, on: machine)).to eq [gem_for(platform)]
    end
  end

  it "never gives musl the glibc gem through a lock file that was made on glibc" do
    installed_by("bundle", "install", on: "x86_64-linux")
    # Bundler 2.4 locks only the platform that it runs on, and stops on musl until it is told of that one.
    if RUBY_VERSION.start_with?("3.2.")
      installed_by("bundle", "lock", "--add-platform", "x86_64-linux-musl", on: "x86_64-linux")
    end

    expect(installed_by("bundle", "install", on: "x86_64-linux-musl")).to eq [gem_for("x86_64-linux-musl")]
  end
end
