# frozen_string_literal: true

require_relative "program"
require_relative "server"
require_relative "site"
require_relative "window"

module Profiler
  class CLI
    # Serves the recent past of a running program over HTTP, and declares the flags that configure that.
    class LiveView
      PORTS = (0..65_535)

      # The Program that the page names. Set it before #serve.
      attr_writer :program

      def initialize(console)
        @console = console
        @address = "127.0.0.1"
        @port = 0
        @window_seconds = 300.0
      end

      def declare(parser)
        parser.on("-p", "--port N", OptionParser::DecimalInteger, "Port to listen on (default: any free one)") do |port|
          raise OptionParser::InvalidArgument, port.to_s unless PORTS.cover?(port)

          @port = port
        end
        parser.on("--bind ADDRESS", "Address to listen on (default #{@address})") do |address|
          @address = String.new(address, encoding: Encoding::UTF_8)
        end
        parser.on("--window SECONDS", Float, "How much of the past to keep (default 300)") do |seconds|
          raise OptionParser::InvalidArgument, "#{seconds} (the least is 1)" if seconds < 1

          @window_seconds = seconds
        end
      end

      # Serves while the block runs, and returns the parts that are in the window at the end. See Window for `source`.
      def serve(source, &)
        window = Window.new(source, @window_seconds)
        server = Server.new(@address, @port)
        site = Site.new(window, server, @program)
        server.start { |request| site.call(request) }
        announce(site, server)
        window.following(&)
        @console.say("the profile holds the last #{format("%g", @window_seconds)} s; see --window") if window.slid?
        window.parts
      ensure
        site&.finish
        server&.stop
      end

      private

      def announce(site, server)
        @console.say("live view:        #{site.url}")
        @console.say("pprof:            go tool pprof #{site.pprof_url}")
        @console.say("Firefox Profiler: #{site.firefox_url}")
        @console.say("listening beyond this machine, without encryption: keep the URLs private") unless server.loopback?
      end
    end
  end
end
