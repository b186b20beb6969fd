# frozen_string_literal: true

require "profiler/rack"

RSpec.describe "errors and time in the queue" do
  include ReportData

  def serve(path, **env)
    app = ->(_) { path == "/raise" ? raise(NotImplementedError) : [{ "/broken" => 503 }.fetch(path, 404), {}, []] }
    Profiler::RackMiddleware.new(app).call({ "profiler.endpoint" => path, **env })
  rescue NotImplementedError
    nil
  end

  def by_endpoint(report, key) = report[:requests].to_h { [_1[:endpoint], _1[key]] }

  it "counts a 5xx and an exception as errors, and says so" do
    report = report_of(Profiler.profile { %w[/broken /broken /raise /missing].each { serve(_1) } })
    expect(by_endpoint(report, :errors)).to eq("/broken" => 2, "/raise" => 1, "/missing" => 0)
    expect(report[:notes]).to include("/broken failed 2 of 2 times.")
  end

  it "counts a trace that raises as failed, and none that is left in another way" do
    profile = Profiler.profile do
      catch(:out) { Profiler.with_trace(endpoint: "thrown") { throw :out } }
      Profiler.with_trace(endpoint: "raised") { raise IOError }
    rescue IOError
      Profiler.with_trace(endpoint: "broken off") { break }
    end
    expect(by_endpoint(report_of(profile), :errors)).to eq("thrown" => 0, "raised" => 1, "broken off" => 0)
  end

  it "passes on an exception that interrupts the export of a request's own profile" do
    expect(run_ruby(<<~RUBY)).to eq("[IOError, false]\n")
      require "profiler/rack"
      middleware = Profiler::RackMiddleware.new(->(_) { [200, {}, []] }, permit: proc { true })
      timeout = TracePoint.new(:c_call) { Thread.current.raise(IOError) if _1.method_id == :to_document }
      begin
        timeout.enable { middleware.call({ "QUERY_STRING" => "profiler" }) }
      rescue IOError => e
        p [e.class, Profiler.running?]
      end
    RUBY
  end

  it "reads X-Request-Start in the units of each proxy, and ignores what cannot be true" do
    now = Time.at(1_800_000_000)
    headers = { "/s" => "t=1799999999.750", "/ms" => "1799999999750", "/us" => "t=1799999999750000",
                "/ns" => "1799999999750000000", "/future" => "1800000001000", "/old" => "1700000000000",
                "/text" => "\xFF" }
    profile = Profiler.profile do
      RSpec::Mocks.with_temporary_scope do
        allow(Profiler.const_get(:Real)).to receive(:time).and_return(now)
        headers.each { |path, value| serve(path, "HTTP_X_REQUEST_START" => value) }
        serve("/upload", "HTTP_X_REQUEST_START" => "1799999999750", "puma.request_body_wait" => 200)
      end
    end
    report = report_of(profile)
    expect(by_endpoint(report, :queue_ns).transform_values { _1 / 1e6 })
      .to eq("/s" => 250, "/ms" => 250, "/us" => 250, "/ns" => 250, "/upload" => 50, "/future" => 0, "/old" => 0,
             "/text" => 0)
    expect(report[:notes]).to include(start_with("Requests queue for a mean of 210 ms before"))
  end

  it "counts a job that raises or is discarded as failed, and not the request that runs it inline", :tools do
    profile = profile_of(<<~SETUP, <<~SCRIPT)
      require "logger"
      require "profiler/active_job"
      require "active_job"
      ActiveJob::Base.logger = Logger.new(nil)
      class ParseJob < ActiveJob::Base
        discard_on TypeError
        def perform(text) = Integer(text)
      end
    SETUP
      ["1", "x", nil].each { |text| ParseJob.perform_now(text) rescue nil }
      Profiler.with_trace(endpoint: "caller") { ParseJob.perform_now(nil) }
    SCRIPT
    expect(by_endpoint(report_of(profile), :errors)).to eq("ParseJob" => 2, "caller" => 0)
  end
end
