# frozen_string_literal: true

require "profiler/rack"

# Rack::Lint stands on both sides of the middleware. Ruby 3.1 runs this with Rack 2, and newer Rubies with Rack 3.
RSpec.describe Profiler::RackMiddleware, "with each kind of body", :tools do
  include WorkerHelpers

  # What a response needs in order to be a Rack body, and to say whether it was closed.
  body_class = Struct.new(:work, :closings) do
    undef_method :each, :to_a
    def close = closings << true
  end
  each_method = Module.new { def each = yield(work.call) }
  kinds = {
    "each" => [each_method],
    "to_ary" => [each_method, Module.new { def to_ary = [work.call].tap { close } }],
    "to_path" => [each_method, Module.new { def to_path = __FILE__ }],
    "call" => [Module.new { def call(stream) = stream.write(work.call).then { stream.close } }]
  }

  let(:closings) { [] }
  let(:path) { "/orders/7" }

  before { require "rack" }

  def body_work = burn(0.05).then { "done" }

  def stack(response, **options)
    app = ->(_env) { [202, { "content-type" => "text/plain" }.merge(response.fetch(:headers, {})), response[:body]] }
    Rack::Lint.new(described_class.new(Rack::Lint.new(app), **options))
  end

  # As a server does: reads the body after the application has returned, and closes it. Gives the headers and the text.
  def serve(app, url)
    env = Rack::MockRequest.env_for(url, "rack.hijack?" => true, "rack.hijack" => -> {})
    _status, headers, body = app.call(env)
    stream = StringIO.new(String.new)
    if headers["rack.hijack"] then headers["rack.hijack"].call(stream)
    elsif body.respond_to?(:to_ary) then stream << body.to_ary.join
    elsif body.respond_to?(:each) then body.each { |part| stream << part }
    else body.call(stream)
    end
    [headers, stream.string]
  ensure
    body&.close
  end

  def work_in(profile) = profile.samples.select { |sample| sample.frames.any? { _1.name.end_with?("#body_work") } }

  shared_examples "a body of the request" do
    it "is sent and closed, and its work is labelled and counted in one request" do
      text = nil
      profile = Profiler.profile(interval_ms: 2) { _headers, text = serve(stack(response), path) }

      expect([text, closings.any?]).to eq(["done", true])
      expect(work_in(profile).map { |sample| sample.labels["trace endpoint"] }.uniq).to eq(["GET /orders/:id"])
      expect(RequestCounts.of(profile)).to match([["GET /orders/:id", 1, be >= 49_000_000]])
    end

    it "is in the profile on demand" do
      headers, text = serve(stack(response, permit: proc { true }), "#{path}?profiler=pprof")

      expect([headers["x-profiled-status"], closings.any?, Profiler.running?]).to eq(["202", true, false])
      expect(work_in(Profiler::Profile.parse(text)).sum { |sample| sample.values[:cpu] }).to be >= 40_000_000
    end
  end

  kinds.each do |name, modules|
    context "when it has #{name}" do
      let(:response) { { body: body_class.new(method(:body_work), closings).extend(*modules) } }

      before { skip "Rack 2 has no body that streams by call" if name == "call" && Rack.release < "3" }

      it_behaves_like "a body of the request"
    end
  end

  context "when a rack.hijack header writes it" do
    let(:response) do
      { headers: { "rack.hijack" => ->(stream) { stream.write(body_work) } },
        body: body_class.new(-> { "" }, closings).extend(each_method) }
    end

    it_behaves_like "a body of the request"
  end

  it "hands an Array or a File to the server as it is" do
    File.open(__FILE__) do |file|
      bodies = [["text"], file]
      sent = bodies.map { |body| described_class.new(->(_env) { [200, {}, body] }).call({}).last }

      expect(sent).to match(bodies.map { |body| equal(body) })
    end
  end

  it "counts a request once whether its body is never read, raises, or passes two middlewares" do
    unread = described_class.new(->(_env) { [200, {}, StringIO.new] })
    broken = described_class.new(->(_env) { [200, {}, Enumerator.new { raise IOError }] })
    profile = Profiler.profile do
      unread.call(Rack::MockRequest.env_for("/unread")).last.tap(&:close).close
      expect { Rack::MockRequest.new(broken).get("/broken") }.to raise_error(IOError)
      Rack::MockRequest.new(described_class.new(unread)).get("/twice")
    end

    expect(RequestCounts.of(profile).map { _1.take(2) })
      .to eq([["GET /broken", 1], ["GET /twice", 1], ["GET /unread", 1]])
  end

  it "stops a profile on demand when the server abandons the body half way, as Falcon does for a lost client" do
    app = described_class.new(->(_env) { [200, {}, StringIO.new("a\nb\n")] }, permit: proc { true })
    body = app.call(Rack::MockRequest.env_for("/?profiler")).last
    body.to_enum(:each).next

    expect { body.close }.to change(Profiler, :running?).from(true).to(false)
  end
end
