# frozen_string_literal: true

require "fileutils"

RSpec.shared_context "with a copy of the checkout" do
  include UserProgram

  # Unoptimised, to keep the builds short.
  let(:build_env) do
    { "MAKEFLAGS" => "-j2", "CONFIGURE_ARGS" => "--with-cflags=-O0\\ -fPIC", "PROFILER_STRICT" => nil }
  end
  let(:folder) { File.realpath(Dir.mktmpdir) }
  let(:project) { FileUtils.mkdir(File.join(folder, "project")).first }
  let(:checkout) do
    File.join(folder, "checkout").tap do |copy|
      files = run!("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", chdir: UserProgram::ROOT)
      files.split("\0").each do |path|
        FileUtils.mkdir_p(File.dirname(File.join(copy, path)))
        source = File.join(UserProgram::ROOT, path)
        FileUtils.cp(source, File.join(copy, path), preserve: true) if File.file?(source)
      end
    end
  end

  before { File.write(File.join(project, "script.rb"), "#{UserProgram::WORK}\nWork.installed\n") }
  after { FileUtils.rm_rf(folder) }

  def expect_profile_of_script
    profile = Profiler::Profile.load(File.join(project, "out.pb.gz"))
    expect(profile.samples.flat_map(&:frames).map(&:name)).to include("Work.installed")
  end
end

RSpec.describe "the built gem", :tools do
  include_context "with a copy of the checkout"

  it "installs outside the checkout, with its command and its viewer" do
    env = build_env.merge("GEM_HOME" => File.join(folder, "gems"))
    run!("gem", "build", "profiler.gemspec", "--output", "../profiler.gem", chdir: checkout)
    FileUtils.rm_rf(checkout)
    run!("gem", "install", "--local", "--no-document", "--bindir", "bin", "profiler.gem", env:, chdir: folder)
    run!("../bin/profiler", "run", "-o", "out.pb.gz", "--", "ruby", "script.rb", env:, chdir: project)
    run!("../bin/profiler", "report", "-o", "out.html", "out.pb.gz", env:, chdir: project)

    expect_profile_of_script
    expect(File.read(File.join(project, "out.html"))).to include("Work.installed", "<script")
  end

  it "stops at a compiler warning in the strict build" do
    File.write(File.join(checkout, "ext/profiler/sloppy.c"), "int sloppy(int unused) { return 0; }\n")
    run!(RbConfig.ruby, "../checkout/ext/profiler/extconf.rb", env: { "PROFILER_STRICT" => "1" }, chdir: project)

    expect(capture("make", "sloppy.o", chdir: project))
      .to match([anything, include("unused-parameter"), having_attributes(success?: false)])
  end

  it "names a missing library once, with its packages" do
    FileUtils.mkdir_p(File.join(folder, "include/protobuf-c"))
    File.write(File.join(folder, "include/protobuf-c/protobuf-c.h"), "#error not installed\n")
    _, errors, status = capture(RbConfig.ruby, File.join(checkout, "ext/profiler/extconf.rb"),
                                env: { "CPATH" => File.join(folder, "include") }, chdir: project)

    expect(status).not_to be_success
    expect(errors.scan(/profiler needs .*/)).to eq(["profiler needs libprotobuf-c, with headers. Install with:"])
    expect(errors).to include("apt-get install libprotobuf-c-dev", "dnf install protobuf-c-devel",
                              "apk add protobuf-c-dev", "brew install protobuf-c")
  end
end

RSpec.describe "a Gemfile with a git URL", :tools do
  include_context "with a copy of the checkout"

  before do
    git = %W[git -C #{checkout} -c user.name=test -c user.email=test@example.com -c commit.gpgsign=no]
    [%w[init], %w[add .], %w[commit --message test]].each { |arguments| run!(*git, *arguments) }
    File.write(File.join(project, "Gemfile"), "gem 'profiler', git: 'file://#{checkout}'\n")
  end

  it "names a missing library, with its packages" do
    File.write(File.join(folder, "zlib.h"), "#error not installed\n")
    env = { "BUNDLE_PATH" => File.join(folder, "bundle"), "CPATH" => folder }

    expect(capture("bundle", "install", env:, chdir: project)).to match(
      [anything, include("profiler needs zlib,", "zlib1g-dev", "zlib-devel", "zlib-dev", "brew install"),
       having_attributes(success?: false)]
    )
  end

  it "installs the gem, which profiles a script" do
    options = { env: build_env.merge("BUNDLE_PATH" => File.join(folder, "bundle")), chdir: project }
    run!("bundle", "install", **options)
    FileUtils.rm_rf(checkout)
    script = "require 'profiler'; Profiler.profile(out: 'out.pb.gz') { load './script.rb' }"
    run!("bundle", "exec", "ruby", "-e", script, **options)

    expect_profile_of_script
  end
end

RSpec.describe "bin/profiler", :tools do
  include_context "with a copy of the checkout"

  # An empty gem folder: running needs no gem beyond Ruby's own.
  let(:env) { build_env.merge("GEM_HOME" => File.join(folder, "gems"), "GEM_PATH" => File.join(folder, "gems")) }

  def profiler(*arguments, **options)
    capture(File.join(checkout, "bin/profiler"), *arguments, env:, chdir: project, **options)
  end

  it "builds only when the sources changed, and leaves the command's directory, input and environment alone" do
    script = 'load "./script.rb"; p [Dir.pwd, gets, defined?(Bundler), ENV["PATH"]]; exit 7'
    output, errors, status = profiler("run", "-o", "out.pb.gz", "--", "ruby", "-e", script, stdin_data: "typed")

    expect([status.exitstatus, errors]).to match([7, include("profiler: compiling the extension")])
    expect(output).to start_with([project, "typed", nil, ENV.fetch("PATH")].inspect)
    expect_profile_of_script
    expect(profiler("version").first(2)).to match([include(Profiler::VERSION), ""])

    File.write(File.join(checkout, "ext/profiler/profiler.c"), "#error edited\n", mode: "a")
    expect(profiler("version")).to match(["", include("#error edited", "did not build"),
                                          having_attributes(exitstatus: 1)])
  end

  it "prints the command to run where it cannot install" do
    tools = FileUtils.mkdir_p(File.join(folder, "tools")).first
    %w[apt-get sudo].each { |name| File.write(File.join(tools, name), "#!/bin/sh\nexit 1\n", perm: 0o755) }
    File.write(File.join(tools, "zlib.h"), "#error not installed\n")
    env.update("PATH" => "#{tools}:#{ENV.fetch("PATH")}", "CPATH" => tools)

    expect(profiler("version"))
      .to match(["", end_with("sudo apt-get update && sudo apt-get install zlib1g-dev\n"),
                 having_attributes(exitstatus: 1)])
  end
end
