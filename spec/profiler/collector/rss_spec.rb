# frozen_string_literal: true

RSpec.describe "RSS in profiles" do
  include UserProgram

  before { skip "a sanitizer keeps freed memory resident" if ENV.key?("PROFILER_SANITIZE") }

  # Each runs in a new process, since one that has freed memory can take more without growing.
  def profile_with_status(script)
    Dir.mktmpdir do |folder|
      status = run_ruby(<<~RUBY, chdir: folder)
        require "profiler"
        def status(field) = File.read("/proc/self/status")[/\#{field}:\\s+(\\d+)/, 1].to_i << 10
        def burst(megabytes) = ("x" * (megabytes << 20)).clear
        #{script}.write("out.pb.gz")
        puts status("VmHWM")
      RUBY
      [Profiler::Profile.load(File.join(folder, "out.pb.gz")), Integer(status)]
    end
  end

  def growth_in(profile, method, labels = {})
    profile.samples.sum do |sample|
      labels <= sample.labels && sample.frames.any? { _1.name == method } ? sample.values[:rss_growth] : 0
    end
  end

  it "has the kernel's peak, and gives a burst to its method and endpoint beside busy threads" do
    profile, peak = profile_with_status(<<~RUBY)
      2.times { Thread.new { loop { 100.times(&:to_s) } } }
      Profiler.profile { Profiler.with_trace(endpoint: "export") { burst(400) } }
    RUBY
    memory = profile.memory.fetch(0)
    expect(memory).to have_attributes(peak_bytes: be_within(4 << 20).of(peak), last_bytes: be < peak - (350 << 20))
    expect(profile.totals[:rss_growth]).to be_within(1 << 20).of(memory.peak_bytes - memory.first_bytes)
    expect(growth_in(profile, "Object#burst", "trace endpoint" => "export")).to be > 200 << 20
    expect(growth_in(profile, "Integer#to_s")).to be < 20 << 20
  end

  it "does not count memory that is taken again as growth" do
    profile, = profile_with_status("Profiler.profile { 8.times { burst(50) } }")
    expect(profile.totals[:rss_growth]).to be_within(6 << 20).of(50 << 20)
  end

  it "measures each session from its own start" do
    profile, = profile_with_status(<<~RUBY)
      Profiler.start
      burst(100)
      inner = Profiler.profile { $kept = "y" * (40 << 20) }
      Profiler::Profile.merge([inner.with_labels(of: "inner"), Profiler.stop.with_labels(of: "outer")])
    RUBY
    totals = profile.samples.group_by { _1.labels["of"] }.transform_values { |own| own.sum { _1.values[:rss_growth] } }
    expect(totals).to match("inner" => be_within(4 << 20).of(40 << 20), "outer" => be_within(6 << 20).of(100 << 20))
  end

  # The sizes are those of one step, and the counts set the time between steps, from 5 ms down to 50 µs. The growth is
  # sampled, so the programs are large enough for a few unlucky samples not to matter.
  { 600_000 => [200_000, 40_000], 30_000 => [10_000], 4000 => [2000] }.each do |bytes, counts|
    counts.each do |count|
      it "does not blame a loop of #{count} turns that runs between steps of #{bytes} bytes" do
        profile, = profile_with_status(<<~RUBY)
          def compute = #{count}.times { nil }
          Profiler.profile { Array.new(#{(240 << 20) / bytes}) { compute && ("x" * #{bytes}) } }
        RUBY
        expect(profile.totals[:rss_growth]).to be > 220 << 20
        expect(growth_in(profile, "Object#compute")).to be < 52 << 20
      end
    end
  end

  it "gives growth in brief steps to the caller that they share, and to its endpoint" do
    profile, = profile_with_status(<<~RUBY)
      def compute = 500.times { nil }
      def load_rows = Array.new(100_000) { compute && ("x" * 4000) }
      Profiler.profile { Profiler.with_trace(endpoint: "export") { load_rows } }
    RUBY
    expect(growth_in(profile, "Object#load_rows", "trace endpoint" => "export")).to be > 200 << 20
  end

  it "gives each of two bursts in a row to its own method" do
    profile, = profile_with_status(<<~RUBY)
      def first = "x" * (300 << 20)
      def second = "y" * (300 << 20)
      Profiler.profile { [first, second] }
    RUBY
    expect(%w[first second].map { growth_in(profile, "Object##{_1}") }).to all(be_within(100 << 20).of(300 << 20))
  end
end
