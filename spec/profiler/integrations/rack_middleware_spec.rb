# frozen_string_literal: true

require "json"
require "logger"
require "profiler/rack"

RSpec.describe Profiler::RackMiddleware, :tools do
  include UserProgram

  let(:app) { ->(_env) { [201, { "content-type" => "text/plain" }, ["made"]] } }
  let(:log) { StringIO.new }

  around do |example|
    require "rack"
    logger = Profiler.logger
    Profiler.logger = Logger.new(log)
    example.run
  ensure
    Profiler.logger = logger
    Profiler::GCTracker.disable
  end

  # Rack::Lint holds the middleware to the Rack specification.
  def request(path, method: "GET", **options)
    Rack::MockRequest.new(Rack::Lint.new(described_class.new(app, **options))).request(method, path)
  end

  def endpoint_for(path, status: 200, **env)
    env = Rack::MockRequest.env_for("/").merge("PATH_INFO" => path, **env)
    described_class.new(->(_env) { [status, {}, []] }).call(env)
    env["profiler.endpoint"]
  end

  def burn = Workload.burn(0.08)

  it "passes the response through" do
    expect(request("/")).to have_attributes(status: 201, body: "made", content_type: "text/plain")
  end

  it "labels a request's work, its streamed body and a request that raises, and nothing after them" do
    profile = profile_of(<<~SETUP, <<~SCRIPT)
      require "rack"
      require "profiler/rack"
      client = Rack::MockRequest.new(Rack::Builder.app do
        use Profiler::RackMiddleware
        map("/users") { run ->(_) { Work.user; [200, {}, Enumerator.new { |body| Work.stream; body << "a" }] } }
        map("/named") { run ->(env) { Work.named; env["profiler.endpoint"] = "checkout"; [200, {}, []] } }
        map("/broken") { run ->(_) { Work.broken; raise IOError } }
      end)
    SETUP
      client.get("/users/12")
      client.get("/named")
      begin; client.post("/broken"); abort "not raised"; rescue IOError; end
      Work.later
    SCRIPT

    expect(%w[user stream named broken later].map { |name| labels_under(profile, name, "trace endpoint") })
      .to eq([[["GET /users/:id"]], [["GET /users/:id"]], [["checkout"]], [["POST /broken"]], [[nil]]])
    expect(RequestCounts.of(profile).map { _1.take(2) })
      .to eq([["GET /users/:id", 1], ["POST /broken", 1], ["checkout", 1]])
  end

  {
    "" => "GET /", "//api/v2/users/" => "GET /api/v2/users", "/reset/9f8ac1/a@b.org" => "GET /reset/:id/:id",
    "/#{"x" * 5000}" => "GET /:id", "/a" * 500 => "GET /a/a/a/a/a/a/*", "/\xFF/é\n" => "GET /:id/:id"
  }.each do |path, endpoint|
    it "names #{path[0, 30].inspect} #{endpoint}" do
      expect(endpoint_for(path)).to eq(endpoint)
    end
  end

  it "gives made-up paths and methods one name each" do
    expect(endpoint_for("/wp-admin", status: 404)).to eq("GET (not found)")
    expect(endpoint_for("/", "REQUEST_METHOD" => "XYZZY")).to eq("OTHER /")
  end

  it "closes a streamed body" do
    body = StringIO.new("streamed")
    response = Rack::MockRequest.new(described_class.new(->(_env) { [200, {}, body] })).get("/")

    expect([response.body, body.closed?]).to eq(["streamed", true])
  end

  describe "a profile on demand" do
    let(:permit) { ->(env) { env["PATH_INFO"] == "/open" } }

    def described_request(response) = JSON.parse(response.body.force_encoding("UTF-8")[/"request":(\{.*?\})/, 1])

    it "says on the page which request it is, and its status" do
      expect(described_request(request("/open?a=1&profiler&b=2", method: "POST", permit:)))
        .to eq("method" => "POST", "path" => "/open?a=1&b=2", "status" => "201")
    end

    it "is off unless it is asked for and permit allows it" do
      expect(request("/open?profiler=text").body).to eq("made")
      expect(request("/closed?profiler=text", permit:).body).to eq("made")
      expect(request("/open?my_profiler=text&profilers=1", permit:).body).to eq("made")
    end

    it "is refused, and logged, when permit raises" do
      expect(request("/open?profiler", permit: ->(_env) { raise "no session" }).body).to eq("made")
      expect(log.string).to include("permit raised", "no session")
    end

    it "comes in each format" do
      statuses = %w[text folded firefox].map { |format| request("/open?profiler=#{format}", permit:).status }

      expect(statuses).to all(eq(200))
      expect(request("/open?a=1&profiler", permit:).body).to match(/\A<!doctype html/i)
      expect(JSON.parse(request("/open?profiler=SpeedScope&a=1", permit:).body)).to include("profiles")
      expect(request("/open?profiler=text", method: "HEAD", permit:)).to have_attributes(status: 200, body: "")
    end

    it "names the formats when it does not know one" do
      response = request("/open?profiler=svg", permit:)

      expect(response.status).to eq(400)
      expect(response.body).to eq("profiler must be one of html, text, folded, pprof, firefox, speedscope\n")
    end

    {
      { permit: true } => /permit must respond to call/, { on_gc: true } => /on_gc must respond to call/,
      { permit: proc {}, profile: { interval_ms: 0 } } => /interval_ms/
    }.each do |options, message|
      it "refuses at boot, saying #{message.source}" do
        expect { described_class.new(app, **options) }.to raise_error(ArgumentError, message)
      end
    end

    context "with a streamed body" do
      let(:app) { ->(_env) { [202, {}, Enumerator.new { |body| body << burn.inspect }] } }

      it "covers the body's work, on the request's thread alone" do
        bystander = Thread.new { sleep }
        response = request("/open?profiler=pprof", permit:)
        profile = Profiler::Profile.parse(response.body)

        expect(response.headers).to include("x-profiled-status" => "202", "cache-control" => "no-store")
        expect(profile.threads).to match([have_attributes(cpu_ns: be >= 75_000_000)])
      ensure
        bystander.kill
      end
    end

    context "when the application raises" do
      let(:app) { ->(_env) { raise IOError, "no \xFF disk" } }

      it "shows the exception on the page, and logs it" do
        expect(described_request(request("/open?profiler", permit:)))
          .to match("method" => "GET", "path" => "/open", "error" => "IOError: no \uFFFD disk",
                    "raised_at" => /rack_middleware_spec\.rb:\d+\z/, "backtrace" => start_with(__FILE__))
        expect(log.string).to include("raised IOError at #{__FILE__}")
        expect(Profiler).not_to be_running
      end

      it "lets the exception through in a format that cannot show it" do
        expect { request("/open?profiler=pprof", permit:) }.to raise_error(IOError)
        expect(Profiler).not_to be_running
      end
    end

    context "when the application raises a direct subclass of Exception" do
      let(:app) { ->(_env) { raise SecurityError, "denied" } }

      it "shows it on the page" do
        expect(described_request(request("/open?profiler", permit:))).to include("error" => "SecurityError: denied")
      end
    end

    context "when the body raises" do
      let(:app) { ->(_env) { [200, {}, Enumerator.new { raise IOError, "cut" }] } }

      it "shows the status and the exception on the page" do
        expect(described_request(request("/open?profiler", permit:)))
          .to include("status" => "200", "error" => "IOError: cut")
      end
    end
  end

  describe "on_gc" do
    let(:app) { ->(_env) { [200, {}, [GC.start.inspect]] } }

    it "gets each request's report and endpoint" do
      reports = {}
      request("/orders/7", on_gc: ->(env, report) { reports[env["profiler.endpoint"]] = report })

      expect(reports).to match("GET /orders/:id" => have_attributes(major_collections: be >= 1, own_pause_ns: be > 0))
    end

    it "cannot fail the request" do
      expect(request("/", on_gc: ->(*) { raise "statsd is down" }).status).to eq(200)
      expect(log.string).to include("statsd is down")
    end
  end
end
