# frozen_string_literal: true

RSpec.describe "counting calls" do
  include RedisServer
  include ReportData

  let(:server) { LoopbackServer.new.tap { |own| own.script.concat([200] * 1100) } }

  after { server.close }

  def counts(profile)
    profile.queries.group_by { _1.labels["statement"] }.transform_values { |own| own.sum { _1.values[:queries] } }
  end

  describe "profiler/net_http" do
    it "counts and times requests by line, flags a loop of them, and stores no id, query or header" do
      server.script.unshift(->(socket) { sleep(0.05) && socket.write("HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") })
      source = <<~RUBY
        require "profiler/net_http"
        def get(path) = Net::HTTP.get_response(URI("#{server.url}\#{path}"), { "X-Token" => "secret" }).value
        Profiler.profile(out: "out.pb.gz") do
          Profiler.with_trace(endpoint: "Feed") do
            Net::HTTP.post(URI("#{server.url}/v1/hook/xSEcretXQ?key=secret"), "secret") # slow
            %w[secret 7 a@secret.example Ann bob cy].each { get("/api/users/\#{_1}/profile?q=secret") }
          end
        end
      RUBY
      profile = profile_of_file(source)
      report = report_of(profile)
      host = "127.0.0.1:#{server.port}"
      expect(report[:queries].map { _1.values_at(:statement, :count, :line, :time_ns) })
        .to match [["HTTP GET #{host}/api/users/:id/profile", 6, 2, Integer],
                   ["HTTP POST #{host}/v1/hook/:id", 1, line_of(source, "slow"), be > 25_000_000]]
      expect(report[:notes]).to include(start_with("N+1: Feed calls HTTP GET #{host}/api/users/:id/profile 6 times"))
      expect(report[:requests]).to match [include(calls: 7, queries: nil)]
      expect(Zlib.gunzip(profile.to_pprof)).not_to match(/secret/in)
    end

    it "works beside alias chains and prepended patches, in either order, and caps its names" do
      profile = profile_of(<<~SETUP, <<~SCRIPT)
        require "net/http"
        chain = ->(old) { Net::HTTP.class_eval("alias \#{old} request; def request(...) = \#{old}(...)") }
        chain.call("before")
        require "profiler/net_http"
        chain.call("after")
        Net::HTTP.prepend(Module.new { def request(...) = super })
      SETUP
        ("aaa".."zzz").first(1100).each { Net::HTTP.get(URI("#{server.url}/\#{_1}")) }
      SCRIPT
      expect([profile.totals[:queries], counts(profile).size]).to match [1100, be_between(501, 1001)]
    end

    %w[webmock profiler/net_http].permutation.each do |first, second|
      it "counts what WebMock lets through, with #{first} loaded first", :tools do
        profile = profile_of(<<~SETUP, <<~SCRIPT)
          #{BundledGems.activate("webmock")}
          #{[first, second].map { "require #{_1.dump}; WebMock.enable! if defined?(WebMock)" }.join("\n")}
          WebMock.disable_net_connect!(allow_localhost: true)
          WebMock::API.stub_request(:get, "#{server.url}/fake").to_return(body: "stubbed")
        SETUP
          abort "not stubbed" unless Net::HTTP.get(URI("#{server.url}/fake")) == "stubbed"
          Net::HTTP.get(URI("#{server.url}/real"))
          WebMock.disable!
          Net::HTTP.get(URI("#{server.url}/real"))
        SCRIPT
        expect(counts(profile)).to eq("HTTP GET 127.0.0.1:#{server.port}/real" => 2)
      end
    end
  end

  describe "profiler/redis", :tools do
    it "sends a command that it cannot name" do
      Dir.mktmpdir do |folder|
        with_redis(folder) do |url|
          expect(run_ruby(<<~RUBY)).to eq("PONG\nPONG\n")
            #{BundledGems.activate("redis-client")}
            require "profiler/redis"
            redis = RedisClient.config(url: "#{url}").new_client
            ping = "PING".dup.force_encoding("UTF-16LE")
            Profiler.profile { puts redis.call(ping), redis.pipelined { _1.call(ping) } }
          RUBY
        end
      end
    end

    it "counts round trips by command and line, through the application's middleware, and stores no key or value" do
      Dir.mktmpdir do |folder|
        with_redis(folder) do |url|
          source = <<~RUBY
            #{BundledGems.activate("redis-client")}
            require "profiler/redis"
            RedisClient.register(Module.new { def call(command, config) = super })
            redis = RedisClient.config(url: "#{url}").new_client
            Profiler.profile(out: "out.pb.gz") do
              Profiler.with_trace(endpoint: "Feed") do
                redis.pipelined { |batch| 900.times { batch.call("SET", "secret\#{_1}", "secret") } }
                9.times { abort "wrong reply" unless redis.call(:get, "secret\#{_1}") == "secret" } # loop
                redis.scan(count: 10) { nil }
                redis.call("GET secret") rescue nil
              end
              redis.blocking_call(1, "BRPOP", "work", 0.01)
            end
          RUBY
          profile = profile_of_file(source)
          expect(counts(profile)).to match("Redis (connect)" => 1, "Redis (pipeline)" => 1, "Redis GET" => 9,
                                           "Redis SCAN" => be > 5, "Redis (other calls)" => 1)
          expect(report_of(profile)[:queries].select { _1[:n_plus_one] })
            .to match [include(statement: "Redis GET", kind: "redis", line: line_of(source, "loop"))]
          expect(Zlib.gunzip(profile.to_pprof)).not_to include("secret")
        end
      end
    end
  end
end
