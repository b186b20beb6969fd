# frozen_string_literal: true

RSpec.describe "what a process records about its code" do
  include_context "with built profiles"

  def run(script, name = "p.pb.gz", **options)
    _, err, status = profiler("run", "-q", "--interval-ms", "2", "-o", name, "--", ruby, script, **options)
    expect(status).to be_success, err
  end

  it "knows an installed gem and the application, however their paths look" do
    write_file("store/specifications/naps-1.gemspec",
               'sleep 0.1; Gem::Specification.new("naps", "1") { _1.files = [] }')
    write_file("store/gems/naps-1/lib/naps.rb", "def nap = sleep(0.1)")
    write_file("gems/shop-2/lib/profiler/cart.rb", "def total = sleep(0.1)")
    write_file("gems/shop-2/main.rb", 'gem "naps"; require "naps"; require_relative "lib/profiler/cart"; nap; total')
    run("gems/shop-2/main.rb", env: { "GEM_PATH" => path("store") })
    expect(report[:application][:waiting].map { _1[:file].delete_prefix("#{directory}/") })
      .to contain_exactly("gems/shop-2/main.rb", "gems/shop-2/lib/profiler/cart.rb")
    expect(report("--by", "gem")[:groups].map { _1[:name] }).to include("naps", "(application)")
  end

  it "lets a diff blame the line that was added, and stores no source text" do
    write_file("a.rb", "def work\n  sleep 0.3 # secret\nend\nwork\n")
    run("a.rb", "a.pb.gz")
    write_file("a.rb", "def work\n  # Wait first.\n  sleep 0.2\n    sleep 0.3 # secret\nend\nwork\n")
    run("a.rb", "b.pb.gz")
    lines = json_of("diff", "a.pb.gz", "b.pb.gz")[:wall][:lines].to_h { [_1[:line], _1] }
    expect(lines[3]).to include(before: 0, after: be > ms(150))
    expect(lines[4]).to include(before: be > ms(250), after: be > ms(250))
    expect(Zlib.gunzip(File.binread(path("b.pb.gz")))).not_to include("secret")
    expect(Profiler::Profile.load(path("b.pb.gz")).comments).not_to include(/a\.rb/)
  end

  it "records no lines of a file that changed while the program ran" do
    %w[a b].each do |name|
      write_file("a.rb", "sleep 0.1\nFile.write(__FILE__, %(# edited\\n))\n")
      run("a.rb", "#{name}.pb.gz")
    end
    expect(json_of("diff", "a.pb.gz", "b.pb.gz")[:wall][:lines]).to be_empty
  end

  it "tells a session's first window from those that can lack a request's start" do
    write_file("a.rb", <<~RUBY)
      require "profiler"
      Profiler.start
      Profiler.with_trace(endpoint: "a") { sleep 0.3; Profiler.flush; sleep 0.05 }
      Profiler.stop.write("p.pb.gz")
    RUBY
    system(ruby, "-I", File.join(root, "lib"), "a.rb", chdir: directory, exception: true)
    expect(report[:slowest_requests]).to match [include(unseen_ns: be > ms(250))]
  end
end
