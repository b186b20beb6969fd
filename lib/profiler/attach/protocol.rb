# frozen_string_literal: true

require_relative "../runtime/retained_heap"
require_relative "../runtime/settings"
require_relative "../version"

module Profiler
  # Profiles a running process on request. This is the process's side, and the code that the client shares with it.
  module Attach
    # The messages between a process and a client. ext/profiler/attach/listener.c does the I/O on the process's side.
    #
    # The client sends one line: "profile" or "snapshot", then session options such as "interval_ms=5". After that, each
    # byte asks for a window, and the end of its input asks for the last one. The line can also be "retained", followed
    # by limits such as "max_pause=5". That request has a single answer.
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

        # Returns one word of the message "running".
        def wait(waiter, holder) = ">#{waiter}>#{holder}"

        def request(verb, options) = "#{[verb, *options.compact.map { |pair| pair.join("=") }].join(" ")}\n"

        # Returns the verb, and the options in the form that Options takes. Raises ArgumentError.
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
