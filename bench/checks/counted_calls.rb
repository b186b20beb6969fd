# frozen_string_literal: true

require_relative "../programs/layers"

module Checks
  # The CPU time that counting adds to a call, under a stack like a framework's. Nothing is sent.
  class CountedCalls < Check
    PROGRAMS = %i[redis http http_new_path].freeze
    CALLS = 20_000
    MOST_MICROSECONDS = 5

    # Stands for Net::HTTP below the profiler's patch.
    class Transport
      def address = "example.com"
      def port = 443
      def transport_request(_request) = nil
    end

    def run(programs)
      puts "Microseconds for a counted call: #{MOST_MICROSECONDS} at most"
      programs.each do |program|
        next puts "#{"-".rjust(9)}  redis needs redis-client" if program == :redis && !redis?

        cost = with_profiler("ours") { measure(program == :redis ? redis_call : http_call(program)) }
        verdict("#{figures(cost)}  #{program}", cost <= MOST_MICROSECONDS)
      end
    end

    private

    def redis? = Gem::Specification.find_all_by_name("redis-client").any?

    def redis_call
      require_relative "../../lib/profiler/redis"
      middleware = RedisClient::Middlewares.new(nil)
      ->(_) { middleware.call(%w[GET key], nil) { nil } }
    end

    def http_call(program)
      require_relative "../../lib/profiler/net_http"
      http = Transport.prepend(Profiler.const_get(:NetHttpLabels)).new
      requests = Array.new(CALLS) { Net::HTTP::Get.new("/v1/users/#{program == :http ? 7 : _1}/orders?page=2") }
      ->(at) { http.send(:transport_request, requests[at]) }
    end

    def measure(call)
      costs = nil
      Profiler.profile(**options) do
        Profiler.with_trace(endpoint: "GET /") { Layers.call { costs = Array.new(5) { microseconds(call) } } }
      end
      costs.sort[2]
    end

    def microseconds(call)
      started = Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_microsecond)
      CALLS.times(&call)
      (Process.clock_gettime(Process::CLOCK_THREAD_CPUTIME_ID, :float_microsecond) - started) / CALLS
    end
  end
end
