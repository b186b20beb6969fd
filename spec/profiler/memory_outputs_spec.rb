# frozen_string_literal: true

RSpec.describe "allocations and the live heap, from the hooks to the readers" do
  include_context "with allocation hooks"

  let(:profile) { Profiler.profile(allocations: true, heap: true, timeline: true) { 300.times { shop.leak } } }

  def leaked(pprof, types)
    samples = pprof.samples.select { |sample| sample.stack.to_s.include?("Shop#leak") }
    types.map { |type| samples.sum { |sample| sample.amounts.fetch(type) } }
  end

  def expected = %i[alloc_objects inuse_objects inuse_space].map { |type| total_in(profile, :leak, type) }

  context "with an exporter" do
    before { stub_const("ENV", {}) }

    it "reaches Pyroscope" do
      server = PyroscopeServer.new
      Profiler::Exporters::Pyroscope.new(url: server.url).call(profile)
      expect(leaked(server.uploads_of("memory").first.pprof, %w[alloc_objects inuse_objects inuse_space]))
        .to eq(expected).and all(be >= 300)
    ensure
      server.close
    end

    it "reaches Datadog" do
      agent = DatadogAgent.new
      Profiler::Exporters::Datadog.new(url: agent.url).call(profile)
      expect(leaked(agent.uploads.first.pprof, %w[alloc-samples heap-live-samples heap-live-size]))
        .to eq(expected).and all(be >= 300)
    ensure
      agent.close
    end
  end

  context "with `profiler run`" do
    include_context "with the command line"

    it "shows the leaking line in the summary" do
      write_file("app.rb", %(def leak = $kept << "x" * 2000\n$kept = []\n3000.times { leak }\n))
      _, errors, status = profiler("run", "--allocations", "--heap", "-o", "out.pb.gz", "--", ruby, "app.rb")
      expect(status).to be_success, errors
      expect(output_of("report", "out.pb.gz")).to match(/Allocations.*Live size.*app\.rb:1/m)
      expect(Profiler::Profile.load(path("out.pb.gz")).totals[:inuse_space]).to be_between(6_000_000, 9_000_000)
    end
  end

  context "with the viewer", :tools do
    let(:browser) { ViewerBrowser.shared }

    it "offers each measure" do
      browser.show(StringIO.new.tap { |io| profile.write(io, format: :html) }.string)
      browser.click("#metrics [value=inuse_objects]")
      expect(browser.texts("#metrics button")).to include("Allocations", "Heap objects", "Heap bytes")
      expect(browser.text("#total strong")).to eq profile.totals[:inuse_objects].to_s
    end
  end
end
