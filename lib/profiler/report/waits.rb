# frozen_string_literal: true

require_relative "selection"

module Profiler
  module Report
    # Names a wait by what it blocks on. Only the frames that the application's innermost line called count, so a
    # `sleep` in a transaction is not a wait for the database.
    module Waits
      GVL = "the GVL"
      LOCK = "a lock"
      POOL = "a connection pool"
      BY_STATE = { States::GVL_WAIT => GVL, States::CPU_WAIT => "a core" }.freeze
      PARKED = [States::BLOCKED, States::FIBER_WAIT].freeze

      # These methods are also on the stack while their block runs. So they count only at the top of the stack, or where
      # they call a fiber scheduler.
      INNERMOST = {
        LOCK => /\A(?:(?:Thread::Mutex|Monitor)#(?:lock|(?:mon_)?(?:synchronize|enter))|File#flock)\z/,
        "sleep" => /\AKernel[#.]sleep\z/
      }.freeze
      SCHEDULER = /#(?:block|kernel_sleep)\z/
      # These are tried before PRIMITIVES, because a client library says more than the socket or
      # condition variable it uses.
      CLIENTS = {
        POOL => /\A(?:ConnectionPool::TimedStack\#pop|ActiveRecord::\S*ConnectionPool::Queue\#wait_poll|
                   Sequel::\w*ConnectionPool\#acquire|Async::Pool::Controller\#wait_for_resource)/x,
        "the database" => /\A(?:PG::Connection[#.](?!transaction)|Mysql2::(?:Client|Statement|Result)\#|Trilogy\#|
                             SQLite3::Statement\#|TinyTds::|OCI8|Mongo::Socket|
                             ActiveRecord::ConnectionAdapters::\S+\#(?:perform_query|raw_execute))/x,
        "Redis" => /\A(?:RedisClient::(?:\w+Connection|ConnectionMixin)|Redis::Connection::|Async::Redis::Client#call)/,
        "HTTP" => /\A(?:Net::HTTP(?:\#(?:connect|transport_request)|Response|GenericRequest)|Excon::|HTTP::Connection|
                     HTTPClient|HTTPX::|Ethon::|Curl::|Async::HTTP::Client\#call)/x,
        "a child process" => /\AOpen3[#.]capture/
      }.freeze
      # Sockets, pipes and files share IO's methods, so a method's name cannot always tell them apart.
      PRIMITIVES = {
        "a queue" => /\AThread::(?:Sized)?Queue#/,
        "another thread" => /\AThread#(?:join|value)\z/,
        "a condition variable" => /\AThread::ConditionVariable#wait\z/,
        "a child process" => /\A(?:Kernel[#.](?:system|spawn|`)|Process(?:::Status)?[#.](?:wait|spawn)|IO\.popen)/,
        "a socket" => /\A(?:\w*Socket|(?:TCP|UNIX)Server|Addrinfo|OpenSSL::SSL::\w+|Net::BufferedIO|Resolv\S*)[#.]/,
        "a file" => /\A(?:(?:File|Dir|FileTest)[#.]|IO\.(?:(?:bin)?(?:read|write)|readlines)\z|IO#f(?:data)?sync)/,
        "a socket or pipe" => /\A(?:IO#wait|(?:IO|Kernel)[#.]select)/,
        "a socket, pipe or file" => /\AIO#(?:sys|p)?(?:read|write|get|each|eof)/
      }.freeze

      class << self
        # Returns the application's Sites. Each one's group is a pair: its original group, and the name
        # of its wait or nil.
        def sites(selection, application)
          parked = in_states(selection, PARKED)
          rest = selection - parked
          by_state = BY_STATE.map { |state, name| named(in_states(rest, [state]), name) }
          others = named(rest - in_states(rest, BY_STATE.keys), nil)
          [by_stack(named(parked, nil), application), *by_state, others].flat_map { _1.sites(application) }
        end

        private

        def in_states(selection, states)
          selection - selection.where(Labels::STATE) { |labels| !states.include?(labels[Labels::STATE]) }
        end

        def named(selection, name) = selection.rename { |group| [group, name] }
        def match(table, frame) = frame && table.find { |_, pattern| pattern.match?(frame.name) }&.first
        def ends?(callee) = callee.nil? || SCHEDULER.match?(callee.name)

        def by_stack(waits, application)
          return waits if waits.empty?

          [INNERMOST, CLIENTS, PRIMITIVES].reduce(waits) do |named, table|
            any = Regexp.union(table.values)
            named.group_by_site(->(frame) { application.call(frame) || any.match?(frame.name) }) do |site|
              group, name = site.group
              [group, name || (match(table, site.frame) if table != INNERMOST || ends?(site.callee))]
            end
          end
        end
      end
    end
  end
end
