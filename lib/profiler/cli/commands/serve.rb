# frozen_string_literal: true

require_relative "../live/server"
require_relative "../live/site"
require_relative "../live/window"
require_relative "run"

module Profiler
  class CLI
    # `profiler serve`: `run`, with the processes handing over their samples as they go.
    class Serve < Run
      FLUSH_SECONDS = 1.0
      PORTS = (0..65_535)

      def initialize(console)
        super
        @address = "127.0.0.1"
        @port = 0
        @window_seconds = 300.0
      end

      def purpose = "Profile a Ruby command, and watch it live in a browser"

      private

      def usage = "serve [options] -- COMMAND..."

      def declare(parser)
        parser.on("-p", "--port N", OptionParser::DecimalInteger, "Port to listen on (default: any free one)") do |port|
          raise OptionParser::InvalidArgument, port.to_s unless PORTS.cover?(port)

          @port = port
        end
        parser.on("--bind ADDRESS", "Address to listen on (default #{@address})") { |address| @address = text(address) }
        parser.on("--window SECONDS", Float, "How much of the past to keep (default 300)") do |seconds|
          @window_seconds = number_at_least(1, seconds)
        end
        super
      end

      def default_options(_outputs) = { timeline: true }
      def flush_seconds = FLUSH_SECONDS

      def collect(spool, &)
        window = Window.new(spool, @window_seconds)
        server = Server.new(@address, @port)
        site = Site.new(window, server)
        server.start { |request| site.call(request) }
        announce(site, server)
        window.following(&)
        @console.say("the profile holds the last #{format("%g", @window_seconds)} s; see --window") if window.slid?
        window.parts
      ensure
        server&.stop
      end

      def announce(site, server)
        @console.say("live view:        #{site.url}")
        @console.say("pprof:            go tool pprof #{site.pprof_url}")
        @console.say("Firefox Profiler: #{site.firefox_url}")
        @console.say("listening beyond this machine, without encryption: keep the URLs private") unless server.loopback?
      end
    end
  end
end
