# frozen_string_literal: true

require "active_support"
require "active_support/notifications"
require_relative "../profiler"
return unless Profiler.available?

require_relative "integrations/calls"
require_relative "integrations/statements"

module Profiler
  # Counts Active Record's queries, and labels the time in each with its statement. It only subscribes to
  # ActiveSupport::Notifications, so it does not load Active Record.
  class QueryLabels
    # The fiber-local key of a stack of running queries. Queries nest, because the first in a transaction sends BEGIN.
    OPEN_QUERIES = :__profiler_queries__

    def initialize
      @statements = Statements.new
    end

    def start(_name, _id, payload)
      statement = statement_of(payload)
      (Thread.current[OPEN_QUERIES] ||= []) << (statement ? Context.enter_query(statement) : false)
    end

    def finish(_name, _id, _payload)
      open = Thread.current[OPEN_QUERIES]
      return if open.nil? || open.empty?

      outer = open.pop
      Calls.leave(outer) unless outer == false
    end

    # Rails calls this after a query that `load_async` ran on another thread, so that query can only be counted.
    def publish(_name, *, payload)
      statement_of(payload)&.then { |statement| Context.count_query(statement) }
    end

    private

    def statement_of(payload)
      Calls.name_of("a query") do
        @statements.call(payload[:sql], payload[:connection]&.adapter_name) unless payload[:cached]
      end
    end

    ActiveSupport::Notifications.subscribe("sql.active_record", new)
  end
  private_constant :QueryLabels
end
