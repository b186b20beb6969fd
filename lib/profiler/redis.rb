# frozen_string_literal: true

require "redis-client"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/calls"

module Profiler
  # Middleware for redis-client, on which the redis gem and Sidekiq are built. It counts each round trip, and labels the
  # time in it with the name of its command. It reads no key or value.
  module RedisLabels
    NAMES = CallNames.new(most: 500, others: "Redis (other calls)")
    COMMAND = /\A[a-z][a-z_.]{0,31}\z/i
    # Outside a request or job, these commands wait for work. A label would make the reports count that wait as work.
    BLOCKING = /\ARedis (?:B[LRZ]M?(?:POP|MOVE)|XREAD)/
    # Names a pipeline by its first command. A new connection begins with a pipeline of HELLO, AUTH, SELECT or CLIENT.
    PIPELINES = { "Redis MULTI" => "Redis MULTI", "Redis HELLO" => "Redis (connect)", "Redis AUTH" => "Redis (connect)",
                  "Redis SELECT" => "Redis (connect)", "Redis CLIENT" => "Redis (connect)" }.freeze

    def self.name_of(command)
      word = command&.first.to_s
      NAMES.of(nil, word) { COMMAND.match?(word.b) ? "Redis #{word.upcase}" : "Redis (other calls)" }
    end

    def call(command, _config)
      name = Calls.name_of("a Redis command") { RedisLabels.name_of(command) }
      name = nil if name && BLOCKING.match?(name) && !Context.current_trace
      Calls.around(name) { super }
    end

    def call_pipelined(commands, _config)
      name = Calls.name_of("a Redis pipeline") do
        PIPELINES.fetch(RedisLabels.name_of(commands.first), "Redis (pipeline)")
      end
      Calls.around(name) { super }
    end

    RedisClient.register(self)
  end
  private_constant :RedisLabels
end
