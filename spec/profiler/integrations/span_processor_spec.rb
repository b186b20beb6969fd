# frozen_string_literal: true

RSpec.describe "profiler/opentelemetry", :tools do
  include UserProgram

  # Span ids count up from here, in the half that does not fit a signed integer.
  let(:base) { 2**63 }
  let(:setup) { <<~RUBY }
    require "opentelemetry/sdk"
    require "profiler/opentelemetry"
    module Ids
      @last = #{base}
      def self.generate_trace_id = Random.bytes(16)
      def self.generate_span_id = [@last += 1].pack("Q>")
    end
    provider = OpenTelemetry::SDK::Trace::TracerProvider.new(id_generator: Ids)
    provider.add_span_processor(Profiler::SpanProcessor.new)
    tracer = provider.tracer("test")
  RUBY

  # The root and span ids under each piece of work, less `base`.
  def ids(script, *names)
    profile = profile_of(setup, script)
    names.flat_map { |name| labels_under(profile, name, "local root span id", "span id") }
         .map { |pair| pair.map { |id| id && (id - base) } }
  end

  it "labels samples with the innermost span and its local root, also on another thread" do
    expect(ids(<<~RUBY, :child, :thread, :root, :later)).to eq([[1, 2], [1, 3], [1, 1], [nil, nil]])
      tracer.in_span("root") do
        tracer.in_span("child") { Work.child }
        context = OpenTelemetry::Context.current
        Thread.new { OpenTelemetry::Context.with_current(context) { tracer.in_span("thread") { Work.thread } } }.join
        Work.root
      end
      Work.later
      abort "failed" unless [provider.force_flush, provider.shutdown].all?(OpenTelemetry::SDK::Trace::Export::SUCCESS)
    RUBY
  end

  it "gives Grafana the trace's id, and the attribute that links a root span to its profile" do
    profile = profile_of(setup, <<~RUBY)
      headers = { "traceparent" => "00-#{"a" * 32}-#{"b" * 16}-01" }
      remote = OpenTelemetry::Trace::Propagation::TraceContext.text_map_propagator.extract(headers)
      root = tracer.start_span("root", with_parent: remote)
      context = OpenTelemetry::Trace.context_with_span(root)
      child = Thread.new { tracer.start_span("child", with_parent: context).tap { Work.child } }.value
      Profiler.with_trace(endpoint: "inner") { Work.root }
      root.finish
      Work.later
      links = [root, child].map { |span| span.attributes&.[]("pyroscope.profile.id") }
      abort links.inspect unless links == ["8000000000000001", nil]
    RUBY

    expect(%i[child root later].flat_map { labels_under(profile, _1, "trace id") })
      .to eq([["a" * 32], ["a" * 32], [nil]])
  end

  it "leaves out the trace's id when asked" do
    profile = profile_of(setup.sub("SpanProcessor.new", "SpanProcessor.new(trace_id: false)"),
                         'tracer.in_span("root") { Work.root }')

    expect(labels_under(profile, :root, "span id", "trace id")).to eq([[base + 1, nil]])
  end

  it "keeps a job's name, and counts it once, when two root spans begin inside it" do
    profile = profile_of("#{setup}\nrequire 'profiler/integrations/job_labels'", <<~RUBY)
      job = Profiler.const_get(:JobLabels).method(:around)
      job.call("Mail") { tracer.in_span("queue") { tracer.start_root_span("job").then { job.call("Mail") { Work.mail } } } }
    RUBY

    expect(labels_under(profile, :mail, "trace endpoint", "local root span id")).to eq([["Mail", base + 2]])
    expect(RequestCounts.of(profile).map { _1.take(2) }).to eq([["Mail", 1]])
  end

  it "takes a span with a remote parent as the local root" do
    expect(ids(<<~RUBY, :server)).to eq([[1, 1]])
      headers = { "traceparent" => "00-#{"a" * 32}-#{"b" * 16}-01" }
      remote = OpenTelemetry::Trace::Propagation::TraceContext.text_map_propagator.extract(headers)
      OpenTelemetry::Context.with_current(remote) { tracer.in_span("server") { Work.server } }
    RUBY
  end

  it "copes with spans that finish out of order or on another thread" do
    expect(ids(<<~RUBY, :second, :between, :later)).to eq([[2, 2], [nil, nil], [nil, nil]])
      first, second = tracer.start_span("first"), tracer.start_span("second")
      first.finish
      Work.second
      second.finish
      Work.between
      handed_over = tracer.start_span("handed over")
      Thread.new { handed_over.finish }.join
      tracer.in_span("next") {}
      Work.later
    RUBY
  end

  it "holds a bounded number of spans when each starts before the last has finished" do
    expect(run_ruby(<<~RUBY).to_i).to be_between(1, 2000)
      #{setup}
      10_000.times.inject(nil) { |last, _| tracer.start_span("relay").tap { last&.finish } }
      GC.start
      p ObjectSpace.each_object(OpenTelemetry::SDK::Trace::Span).count
    RUBY
  end

  it "does not bring back a trace that ended while a span was open" do
    profile = profile_of(setup, <<~RUBY)
      span = Profiler.with_labels(tenant: "a") { Profiler.with_trace(endpoint: "over") { tracer.start_span("long") } }
      span.finish
      Work.later
    RUBY

    expect(labels_under(profile, :later, "trace endpoint", "tenant", "span id")).to eq([[nil, nil, nil]])
  end

  it "keeps the request's endpoint, whether its span starts outside the middleware or inside" do
    profile = profile_of("#{setup}\nrequire 'profiler/rack'", <<~RUBY)
      app = Profiler::RackMiddleware.new(->(env) { tracer.in_span("inner") { Work.send(env["work"]) }; [200, {}, []] })
      tracer.in_span("outer") { app.call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/a", "work" => :outside) }
      app.call("REQUEST_METHOD" => "GET", "PATH_INFO" => "/b", "work" => :inside)
    RUBY

    expect(%i[outside inside].flat_map { |name| labels_under(profile, name, "trace endpoint", "span id") })
      .to eq([["GET /a", base + 2], ["GET /b", base + 3]])
  end
end
