# frozen_string_literal: true

require_relative "application"

module Profiler
  module Report
    # The application's lines that a query or call can be blamed on. Monkey patches that only wrap a client library's
    # method, as initializers often have, are left out, because every query goes through them.
    class CallSites
      CLIENTS = %r{/(?:active_record|redis|redis_client|net/http|webmock)(?:/|\.rb\z)}
      REOPENED = /\A(?:ActiveRecord|Net::HTTP|Redis|RedisClient)(?:::|[#.])/
      # The application may call these methods directly, so a patch of one need not have a library as its caller.
      ENTRIES = %w[request execute exec_query select_all].freeze

      def initialize(counts, application)
        @application = application
        @patches = {}
        samples = [] # : Array[Integer]
        key_of = ->(frame) { place(frame) if application.call(frame) }
        counts.each_row([:queries], key_of) { |_group, _frame, _own, _total, largest| samples << largest }
        samples.uniq.each { |sample| find_patches(counts.stack(sample)) }
      end

      def call(frame) = @application.call(frame) && !@patches.key?(place(frame))

      private

      def place(frame) = [frame.file, frame.line]

      # Frames are ordered leaf first. A patch may call `super` from a block or through helpers, which
      # are left out with it.
      def find_patches(frames)
        while (inner = frames.index { |frame| call(frame) })
          callee = frames.first(inner).reject { |frame| frame.file.empty? }.last or return
          outer = (inner...frames.size).find { |at| patch?(frames.fetch(at), callee, frames[at + 1]) } or return
          frames[inner..outer].to_a.each { |frame| @patches[place(frame)] = true }
        end
      end

      def patch?(frame, callee, above)
        return false unless @application.call(frame) && FrameName.method_of(frame.name) == frame.name
        return true if REOPENED.match?(frame.name)

        name = frame.name[/[^#.]*\z/].to_s
        name == callee.name[/[^#.]*\z/] && (ENTRIES.include?(name) || client?(above))
      end

      def client?(frame) = frame ? CLIENTS.match?(frame.file) && !@application.call(frame) : false
    end
  end
end
