# frozen_string_literal: true

# The Gemfile has Falcon on Ruby 3.2 and later.
RSpec.describe "profiler/rack under Falcon", :tools, if: RUBY_VERSION >= "3.2" do
  include UserProgram

  # The profiled request lasts until the others, which share its thread, have come and gone.
  def program = <<~RUBY
    require "async/http/endpoint"
    require "falcon"
    require "net/http"
    require "profiler/rack"

    def now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
    def Work.wait = (started = now; sleep(0.05); $waited += now - started)
    def Work.outlast = $leave.pop
    $waited, $entered, $leave = 0, Queue.new, Queue.new

    app = Rack::Builder.app do
      use Profiler::RackMiddleware, permit: proc { true }
      map("/other") { run { Work.wait; [200, {}, ["other"]] } }
      map("/busy") { run { Work.busy; [200, {}, ["busy"]] } }
      map("/mine") do
        run do
          Async { Work.task }.wait
          $entered << true
          Work.outlast
          [200, {}, proc { |stream| Work.body; stream.write("mine"); stream.close }]
        end
      end
    end

    endpoint = Async::HTTP::Endpoint.parse("http://127.0.0.1:0")
    bound = endpoint.bound
    port = bound.sockets.first.local_address.ip_port
    http = ->(path) { Net::HTTP.start("127.0.0.1", port, nil) { _1.get(path).body } }
    Profiler.profile(out: "all.pb.gz", interval_ms: 2) do
      Sync do
        server = Falcon::Server.new(Falcon::Server.middleware(app, cache: false), bound,
                                    protocol: endpoint.protocol, scheme: "http").run
        Thread.new do
          mine = Thread.new { http["/mine?profiler=pprof"] }
          $entered.pop
          [*["/other"] * 8, "/busy"].map { |path| Thread.new { http[path] } }.each(&:join)
          $leave << true
          File.binwrite("mine.pb.gz", mine.value)
        end.join
        server.stop
      end
    end
    puts $waited
  RUBY

  def wall_in(profile, name)
    profile.samples.select { |sample| sample.frames.any? { _1.name == "Work.#{name}" } }.sum { _1.values[:wall] } / 1e9
  end

  it "gives each request's waits its endpoint, and a profile on demand no other request" do
    Dir.mktmpdir do |folder|
      waited = Float(run_ruby(UserProgram::WORK + program, chdir: folder))
      all, mine = %w[all mine].map { Profiler::Profile.load("#{folder}/#{_1}.pb.gz") }

      aggregate_failures do
        expect(labels_under(all, :wait, "trace endpoint", "state")).to include(["GET /other", "waiting in a fiber"])
        expect(%i[wait busy task body].map { labels_under(all, _1, "trace endpoint").flatten })
          .to eq([["GET /other"], ["GET /busy"], ["GET /mine"], ["GET /mine"]])
        expect(wall_in(all, :wait)).to be_within(5).percent_of(waited)
        expect(RequestCounts.of(all).map { _1.take(2) }).to eq([["GET /busy", 1], ["GET /mine", 1], ["GET /other", 8]])

        expect(%i[task outlast body].map { wall_in(mine, _1) }).to all(be > 0.04)
        expect(%i[wait busy].flat_map { labels_under(mine, _1) }).to be_empty
        expect(mine.samples.map { _1.labels["trace endpoint"] }.uniq - [nil]).to eq(["GET /mine"])
        expect(RequestCounts.of(mine)).to be_empty
      end
    end
  end
end
