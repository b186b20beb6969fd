# frozen_string_literal: true

RSpec.describe "profiler/railtie", :tools do
  include UserProgram

  def application(settings = "", setup: "") = <<~RUBY
    #{BundledGems.activate("rack", "rack-session", "rackup", "railties")}
    require "logger"
    require "profiler/railtie"
    require "action_controller/railtie"
    require "active_job/railtie"
    #{setup}

    class Shop < Rails::Application
      config.eager_load = false
      config.secret_key_base = "test"
      config.logger = Logger.new(nil)
      config.hosts.clear
      config.consider_all_requests_local = false
      config.exceptions_app = routes
      #{settings}
      routes.append do
        %w[show broken sign_in named streamed].each { |action| get action, to: "users#\#{action}" }
        get "live", to: "feeds#show"
        get "gone/:id", to: ->(_env) { Work.missing; [404, {}, []] }
        get "500", to: "users#error_page"
      end
    end
    Shop.initialize!

    class WelcomeJob < ActiveJob::Base
      def perform = ActiveSupport::Notifications.instrument("sql.active_record", sql: "SELECT 1") { Work.job }
    end

    class UsersController < ActionController::Base
      def show = (Work.shown; WelcomeJob.perform_now; render(plain: "shown"))
      def broken = (Work.broken; raise IOError)
      def named = (Work.named; request.env["profiler.endpoint"] = "checkout"; head(200))
      def streamed = (headers["last-modified"] = Time.now.httpdate; self.response_body = Enumerator.new { _1 << Work.streamed.inspect })
      def error_page = (Work.apology; head(500))
      def sign_in = (session[:admin] = true; head(200))
    end

    class FeedsController < ActionController::Base
      include ActionController::Live

      def show
        Work.before_commit
        response.stream.write("first")
        Work.after_commit
      ensure
        response.stream.close
      end
    end
    require "rack/test"
    client = Rack::Test::Session.new(Rails.application)
  RUBY

  it "labels requests with Controller#action, which neither an inline job nor an error page changes" do
    profile = profile_of(application, 'client.get("/show"); client.get("/broken"); Work.later')

    expect(%w[shown job broken apology later].flat_map { |name| labels_under(profile, name, "trace endpoint", "job") })
      .to eq([["UsersController#show", nil], ["UsersController#show", "WelcomeJob"], ["UsersController#broken", nil],
              ["UsersController#broken", nil], [nil, nil]])
    expect(RequestCounts.of(profile).map { _1.take(2) })
      .to eq([["UsersController#broken", 1], ["UsersController#show", 1]])
    expect(labels_under(profile, :job, "statement")).to eq([["SELECT ?"]])
  end

  it "covers the thread of ActionController::Live, in the label, the duration and a profile on demand" do
    profile = profile_of(application("config.profiler.permit = proc { true }"), <<~RUBY)
      client.get("/live")
      cpu = Profiler::Profile.parse(client.get("/live?profiler=pprof").body).samples.sum do |sample|
        sample.frames.any? { |frame| frame.name.end_with?("_commit") } ? sample.values[:cpu] : 0
      end
      abort "the profile on demand has \#{cpu} ns of the action's 120 ms" unless cpu.between?(100e6, 150e6)
    RUBY

    expect(%w[before_commit after_commit].flat_map { |name| labels_under(profile, name, "trace endpoint") })
      .to eq([["FeedsController#show"]] * 2)
    expect(RequestCounts.of(profile)).to match([["FeedsController#show", 2, be >= 118_000_000]])
  end

  it "names requests the same with OpenTelemetry's own instrumentation, and keeps the span on a streamed body" do
    requests = "%w[/gone/1 /named /streamed].each { client.get(_1) }; Work.later"
    profile = profile_of(application(setup: <<~SETUP), requests)
      ENV["OTEL_TRACES_EXPORTER"] = "none"
      require "opentelemetry/sdk"
      require "opentelemetry/instrumentation/action_pack"
      require "profiler/opentelemetry"
      OpenTelemetry.logger = Logger.new(nil)
      OpenTelemetry::SDK.configure { |config| config.use("OpenTelemetry::Instrumentation::ActionPack") }
      OpenTelemetry.tracer_provider.add_span_processor(Profiler::SpanProcessor.new)
    SETUP

    expect(%w[missing named streamed later].flat_map { labels_under(profile, _1, "trace endpoint", "span id") })
      .to match([["GET (not found)", Integer], ["checkout", Integer], ["UsersController#streamed", Integer],
                 [nil, nil]])
    expect(RequestCounts.of(profile).map { _1.take(2) })
      .to eq([["GET (not found)", 1], ["UsersController#streamed", 1], ["checkout", 1]])
  end

  it "takes the middleware's options, with the session in reach of permit" do
    settings = <<~RUBY
      config.profiler.permit = ->(env) { env["rack.session"][:admin] }
      config.profiler.on_gc = ->(env, report) { puts env["profiler.endpoint"] if report.pauses }
    RUBY
    output = Dir.mktmpdir { |folder| run_ruby(<<~RUBY, chdir: folder) }
      #{UserProgram::WORK}
      #{application(settings)}
      puts client.get("/show?profiler=folded").body
      client.get("/sign_in")
      puts client.get("/show?profiler=folded").body.include?(";Work.shown")
    RUBY

    expect(output.split).to eq(%w[UsersController#show shown UsersController#sign_in UsersController#show true])
  end
end
