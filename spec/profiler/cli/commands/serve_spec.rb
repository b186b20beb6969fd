# frozen_string_literal: true

require "net/http"

RSpec.describe "profiler serve" do
  include_context "with the command line"

  # Yields the live view's URL while a program waits in `Object#idle`, and returns the status after its end.
  def serving(*options, code: "")
    in_background("serve", *options, "--", ruby, "-e",
                  "#{code}\ndef idle = $stdin.read\nidle\nexit 4") do |input, output, waiter|
      announcement = Array.new(3) { output.gets }.join
      yield URI(announcement[/http:\S+/]), announcement
      input.close
      output.read
      waiter.value
    end
  end

  def get(url, headers = {}) = Net::HTTP.start(url.host, url.port, nil) { |http| http.get(url.request_uri, headers) }
  def live_profile(url, query = "") = Profiler::Profile.parse(get(url.merge("profile.pb.gz#{query}")).body)

  def raw(url, request)
    TCPSocket.open(url.host, url.port) do |socket|
      socket.write(request)
      socket.gets
    end
  end

  it "serves the running program to the viewer, pprof and the Firefox Profiler, and then ends as it does" do
    status = serving do |url, announcement|
      expect(get(url)).to have_attributes(code: "200", body: include("<script"),
                                          to_hash: include("content-security-policy"))
      expect(JSON.generate(JSON.parse(get(url.merge("data.json")).body))).to include("Object#idle")

      top, = Open3.capture2e({ "PPROF_TMPDIR" => directory }, "go", "tool", "pprof", "-top", "-sample_index=wall",
                             announcement[/go tool pprof (\S+)/, 1])
      expect(top).to include("Object#idle")

      firefox = get(URI(URI.decode_www_form_component(announcement[%r{from-url/(\S+)}, 1])))
      expect(firefox["Access-Control-Allow-Origin"]).to eq("https://profiler.firefox.com")
      expect(JSON.parse(firefox.body)).to include("meta", "threads")
    end
    expect(status.exitstatus).to eq(4)
    expect(Profiler::Profile.load(path("profile.pb.gz")).totals[:wall]).to be_positive
  end

  it "hands its last samples to the pages that wait for them, and turns away the oldest of too many" do
    answers = Queue.new
    serving(code: "def farewell = sleep(0.1)\nat_exit { farewell }") do |url|
      5.times { Thread.new { answers << get(url.merge("last.json")) } }
      expect(answers.pop.code).to eq "204"
    end
    ending = "The program has ended. The profile goes to profile.pb.gz."
    expect(Array.new(4) { answers.pop.body }).to all include("Object#farewell", ending, /def farewell.*\(pid \d+\)/)
  end

  it "answers only on loopback, to its token and its host" do
    serving do |url|
      expect([url.host, url.path]).to match(["127.0.0.1", %r{\A/\h{32}/\z}])
      expect(["/", "/data.json", "/#{"0" * 32}/data.json", "secrets"].map { get(url.merge(_1)).code }).to all(eq("404"))
      expect(get(url, "Host" => "rebound.example:#{url.port}").code).to eq("403")
      expect(get(url.merge("data.json"), "Host" => "localhost:9", "Origin" => "https://other.example"))
        .to have_attributes(code: "200", to_hash: satisfy { !_1.key?("access-control-allow-origin") })
      expect(get(url.merge("profile.pb.gz?seconds=9999")).code).to eq("400")
      expect(raw(url, "DELETE #{url.path} HTTP/1.1\r\nHost: localhost\r\n\r\n")).to include("405")
      expect(raw(url, "nonsense\r\n\r\n")).to include("400")
      expect(raw(url, "GET /".ljust(16 * 1024, "a"))).to include("400")
    end
  end

  it "gives the next seconds on request, and forgets what is older than the window" do
    serving("--window", "2") do |url|
      started_at = live_profile(url).started_at
      expect(live_profile(url, "?seconds=2").started_at).to be > started_at
      sleep(0.2) until live_profile(url).started_at > started_at
    end
  end

  it "counts the live heap once, however many times it was handed over" do
    skip "this Ruby crashes with allocation hooks" if ("3.2.0".."3.2.2").cover?(RUBY_VERSION)

    serving("--heap", code: "KEPT = Array.new(200_000) { Object.new }") do |url|
      sleep(0.2) until live_profile(url).duration_ns > ms(2500)
    end
    expect(Profiler::Profile.load(path("profile.pb.gz")).totals[:inuse_objects]).to be_between(120_000, 300_000)
  end

  it "does not start the command when the port is taken" do
    TCPServer.open("127.0.0.1", 0) do |taken|
      expect(profiler("serve", "--port", taken.addr[1].to_s, "--", "touch", "ran"))
        .to match(["", /\Aprofiler: cannot listen.*\n\z/, have_attributes(exitstatus: 1)])
    end
    expect(File).not_to exist(path("ran"))
  end
end
