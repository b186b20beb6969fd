# frozen_string_literal: true

require_relative "../runtime/retained_heap"
require_relative "../runtime/settings"
require_relative "../version"

module Profiler
  # Profiling a running process on request: the process's side, and what it shares with the `attach` command.
  module Attach
    # What a process and a client say to each other. ext/profiler/attach/listener.c does the process's talking.
    #
    # The client sends one line: "profile" or "snapshot", then session options such as "interval_ms=5". After that, each
    # byte asks for a window, and the end of its input asks for the last one. Or the line is "retained", then
    # limits such as "max_pause=5", and has one answer.
    #
    # The process sends messages, each a line "KIND SIZE" and then SIZE bytes:
    #
    #   hello     "GEM_VERSION RUBY_VERSION CPU_NS", unasked. No version may change this one.
    #   started   nothing
    #   running   in a snapshot, the ids of the threads that want the GVL, and ">7>9" if thread 9 holds what 7 waits for
    #   stuck     a pprof of the threads, in place of a snapshot that cannot get the GVL
    #   window    a pprof
    #   last      a pprof, after which the session is over
    #   later     the seconds to wait before asking for a retained heap again
    #   error     why there will be no more, in words that can follow "process 4321"
    module Protocol
      ABOUT = "#{VERSION} #{RUBY_VERSION}".freeze
      VERBS = %w[profile snapshot retained].freeze

      class << self
        def message(kind, body = "") = "#{kind} #{body.bytesize}\n".b << body.b

        # One word of the message "running".
        def wait(waiter, holder) = ">#{waiter}>#{holder}"

        def request(verb, options) = "#{[verb, *options.compact.map { |pair| pair.join("=") }].join(" ")}\n"

        # The verb, and the options as Options takes them. Raises ArgumentError.
        def parse_request(line)
          verb, *pairs = line.scrub.split
          raise ArgumentError, "a request must begin with #{VERBS.join(" or ")}" unless verb && VERBS.include?(verb)

          known = verb == "retained" ? RetainedHeap::LIMITS : Settings::SESSION_OPTIONS
          [verb, pairs.to_h { |pair| parse_option(pair, known) }]
        end

        private

        def parse_option(pair, known)
          name, _, text = pair.partition("=")
          option, kind = known.find { |key, _| key.name == name }
          raise ArgumentError, "no such option" unless option && kind

          [option, Settings::Values.public_send(kind, text)]
        rescue ArgumentError => e
          raise ArgumentError, "#{pair}: #{e.message}"
        end
      end
    end
  end
  private_constant :Attach
end
