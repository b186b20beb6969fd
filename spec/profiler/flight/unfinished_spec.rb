# frozen_string_literal: true

RSpec.describe "A request that outlasts a window" do
  include_context "with the command line"

  def wait_here(queue) = queue.pop
  def slowest(*files) = json_of("report", *files)[:slowest_requests].select { _1[:endpoint].start_with?("Long") }

  # Three windows. The request is named only as it ends, which is in the last one.
  before do
    queue = Queue.new
    Profiler.start(interval_ms: 1)
    began = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)
    thread = Thread.new { Profiler.with_trace(endpoint: "Long") { |trace| trace.endpoint = wait_here(queue) } }
    Thread.pass until thread.stop?
    %w[1 2].each { |name| sleep(0.03) && write_file("#{name}.pb.gz", Profiler.flush.to_pprof) }
    (queue << "Long#show") && thread.join
    @took_at_most = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond) - began
    write_file("3.pb.gz", Profiler.stop.to_pprof)
  end

  after { Profiler.stop }

  it "is ranked with the slowest as unfinished, with its latest age and its line, and is not counted" do
    line = include(file: __FILE__, line: method(:wait_here).source_location.last)
    expect(slowest("1.pb.gz", "2.pb.gz"))
      .to match([include(unfinished: true, duration_ns: be_between(ms(60), @took_at_most), lines: include(line))])
    expect(output_of("report", "2.pb.gz")).to include("Long (unfinished)")
    expect(Profiler::Profile.load(path("2.pb.gz")).requests).to be_empty
  end

  it "is one request once it has ended, with the time of all its windows" do
    ended = slowest(directory)
    expect(ended).to match([include(endpoint: "Long#show", unfinished: false, unseen_ns: 0)])
    expect(ended.first[:split].values.compact.sum).to be >= ms(58)
    expect(json_of("report", directory)[:requests].map { _1.values_at(:endpoint, :count) }).to eq([["Long#show", 1]])
  end
end
