# frozen_string_literal: true

RSpec.describe "profiler report" do
  include_context "with the command line"

  let(:gem_file) { "/usr/local/bundle/gems/rack-3.1.0/lib/rack.rb" }

  before do
    web = { "thread id" => 1, "thread name" => "web", "state" => "running", "tenant" => "acme" }
    job = { "thread id" => 2, "thread name" => "job", "state" => "waiting for gvl", "tenant" => "zeta" }
    native = { name: "deflate", library: "libz.so", address: 16 }
    write_profile("a.pb.gz") do |builder|
      builder.sample(["App#show app.rb:3"], cpu: 100, wall: 100, labels: web)
      builder.sample(["String#gsub", "Rack#escape #{gem_file}:7", "App#show app.rb:4"], cpu: 40, wall: 40, labels: web)
      builder.sample([native, "Zlib.deflate", "App#show app.rb:5"], cpu: 20, wall: 20, labels: web)
      builder.sample(["Set#add /usr/lib/ruby/3.1.0/set.rb:9", "Job#run job.rb:2"], wall: 300, labels: job)
      builder.sample(["Rack#boot #{gem_file}:1"], cpu: 5, wall: 5, labels: web)
    end
  end

  def self_wall(*arguments)
    methods = json_of("report", *arguments, "a.pb.gz")[:methods]
    methods.to_h { |row| [row[:name], row[:self][:wall]] }.reject { |_, ns| ns.zero? }
  end

  it "gives exact values as JSON" do
    report = json_of("report", "a.pb.gz")
    expect(report).to include(totals: { samples: 5, cpu: 165, wall: 465 }, units: include(cpu: "nanoseconds"))
    expect(report[:methods]).to include(name: "App#show", file: "app.rb", line: 1, origin: "app",
                                        self: { samples: 1, cpu: 100, wall: 100 },
                                        total: { samples: 3, cpu: 160, wall: 160 })
    expect(report[:threads]).to include(include(name: "job", wall_ns: 300, gvl_wait_ns: 300))
  end

  it "gives the interval, and says when the chosen metric and filters leave too few samples" do
    write_profile("slow.pb.gz", period_ns: ms(40)) do |builder|
      builder.sample(["work"], samples: 4, cpu: ms(160), wall: ms(160))
      builder.sample(["sleep"], samples: 200, wall: ms(8000))
    end
    expect(json_of("report", "slow.pb.gz")).to include(interval_ns: ms(40), too_few_samples: include("(CPU 4)"))
    expect(json_of("report", "--metric", "wall", "slow.pb.gz")).not_to include(:too_few_samples)
    expect(json_of("report", "--metric", "wall", "--method", "work", "slow.pb.gz"))
      .to include(too_few_samples: include("(Wall 4)"))
  end

  it "merges files" do
    write_profile("b.pb.gz", sample_types: %i[cpu]) { |builder| builder.sample(["App#show app.rb:3"], cpu: 1000) }
    expect(json_of("report", "a.pb.gz",
                   "b.pb.gz")[:methods].first).to include(name: "App#show", self: include(cpu: 1100))
  end

  it "ranks by the metric asked for, and keeps to the limit" do
    expect(self_wall("--metric", "cpu", "-n", "1")).to eq("App#show" => 100)
    expect(self_wall("--metric", "wall", "-n", "1")).to eq("Set#add" => 300)
    expect(profiler_here("report", "--metric", "heat",
                         "a.pb.gz")).to match(["", /no metric heat; it has samples, cpu/, 1])
  end

  [%w[--thread job], %w[--thread 2], %w[--label tenant=zeta], %w[--state gvl], ["--state", "Waiting for GVL"],
   %w[--method Job#], %w[--label tenant=acme --label tenant=zeta --thread job]].each do |filter|
    it "filters with #{filter.join(" ")}" do
      expect(self_wall(*filter)).to eq("Set#add" => 300)
      expect(json_of("report", *filter, "a.pb.gz")).to include(totals: include(wall: 300), threads: [include(id: 2)])
    end
  end

  it "tells a wait for a core from other waits" do
    write_profile("a.pb.gz") do |builder|
      builder.sample(["work"], wall: 30, labels: { "thread id" => 1, "state" => "waiting for cpu" })
      builder.sample(["sleep"], wall: 70, labels: { "thread id" => 1, "state" => "blocked" })
    end
    expect(["cpu-wait", "waiting for cpu"].map { self_wall("--state", _1) }).to all eq("work" => 30)
    expect(self_wall("--state", "blocked")).to eq("sleep" => 70)
    expect(json_of("report", "a.pb.gz")[:threads]).to match [include(blocked_ns: 100, cpu_wait_ns: 30)]
    expect(output_of("report", "a.pb.gz")).to match(/CPU wait +Blocked +Thread\n.* 30 ns +30.0% +70 ns +70.0%/)
  end

  it "names both causes of a long wait for a core" do
    write_profile("a.pb.gz") { _1.sample(["work"], wall: ms(900), labels: { "state" => "waiting for cpu" }) }
    expect(json_of("report", "a.pb.gz")[:notes]).to include(/wait for a core.*are busy, or their CPU quota/)
  end

  it "takes --method to cover the method's blocks, and a view by its path" do
    write_profile("a.pb.gz") do |builder|
      builder.sample([{ name: "Cart#total (block at line 12)", file: "cart.rb" }], wall: 30)
      builder.sample([{ name: "app/views/carts/show.html.erb", file: "show.html.erb" }], wall: 70)
    end
    expect(["Cart#total", "block at line 12"].map { self_wall("--method", _1).values }).to all eq([30])
    expect(self_wall("--method", "carts/show").values).to eq([70])
  end

  it "says so when a filter leaves nothing" do
    expect(output_of("report", "--thread", "nobody", "a.pb.gz")).to include("No samples")
  end

  FilterCases::ALL.each do |filter, expected|
    it "gives the same self times as the viewer for #{filter}" do
      write_file("a.pb.gz", FilterCases.profile.to_pprof)
      hiding = { gem: "--hide-gems", stdlib: "--hide-stdlib", native: "--hide-native" }.values_at(*filter[:hide])
      choosing = filter.except(:hide).flat_map { |kind, values| Array(values).map { "--#{kind}=#{_1}" } }
      expect(self_wall(*hiding, *choosing)).to eq(expected.transform_values { ms(_1) })
    end
  end

  it "groups by thread or by label" do
    expect(output_of("report", "--by", "thread",
                     "a.pb.gz")).to match(/^Thread job \(id 2\): CPU 0 \(0.0%\), Wall 300 ns/)
    groups = json_of("report", "--by", "tenant", "a.pb.gz")[:groups]
    expect(groups.to_h { [_1[:name], _1[:totals][:wall]] }).to eq("tenant = acme" => 165, "tenant = zeta" => 300)
    expect(profiler_here("report", "--by", "tennant", "a.pb.gz")).to match(["", /labels here: state, tenant/, 1])
  end

  it "converts, by extension in any case" do
    output_of("report", "a.pb.gz", "a.pb.gz", "-o", "sum.pb.gz", "-o", "OUT.TXT", "-o", "out.html", "-o", "out.json")
    expect(Profiler::Profile.load(path("sum.pb.gz")).totals).to include(cpu: 330)
    expect(File.read(path("OUT.TXT"))).to start_with("CPU 330 ns")
    expect(File.read(path("out.html"))).to match(/\A<!doctype html>/i)
    expect(JSON.parse(File.read(path("out.json")))).to include("meta", "threads")
  end

  %w[folded speedscope firefox html].each do |format|
    it "filters what it converts to #{format}" do
      converted = output_of("report", "--thread", "job", "--hide-stdlib", "--format", format, "a.pb.gz")
      expect(converted).to include("Job#run")
      expect(converted).not_to include("App#show", "Set#add")
    end
  end

  it "refuses to drop a filter silently for pprof" do
    expect(profiler_here("report", "--thread", "job", "-o", "job.pb.gz", "a.pb.gz")).to match(["", /filters apply/, 2])
  end

  it "reads another profiler's sample types, inlined lines, bare addresses and empty stacks" do
    builder = ProfileBuilder.new(sample_types: { contentions: "count", delay: "microseconds" })
    builder.sample([["inner x.go:3", "outer x.go:9"]], contentions: 1200, delay: 1_500_000)
    builder.sample([{ address: 0xbeef, library: "/bin/app" }], contentions: 800, delay: 500_000)
    builder.sample([], contentions: 2000, delay: 2_000_000)
    write_file("go.pb", builder.to_bytes)
    expect(output_of("report", "go.pb").squeeze(" ")).to include(
      "contentions 4,000 Delay 4.00 s", "1,200 30.0% 1.50 s 37.5% inner", "x.go:1 +1", "12.5% 0xbeef [native] app"
    )
  end
end
