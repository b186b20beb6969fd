# frozen_string_literal: true

require "digest"
require "securerandom"
require "uri"
require_relative "server"
require_relative "waiting_pages"

module Profiler
  class CLI
    # The URLs of `profiler serve`, and who may fetch them.
    class Site
      FIREFOX_ORIGIN = "https://profiler.firefox.com"
      FIREFOX_HEADERS = { "Access-Control-Allow-Origin" => FIREFOX_ORIGIN,
                          "Access-Control-Allow-Private-Network" => "true" }.freeze
      LOCAL_HOSTS = %w[localhost 127.0.0.1 [::1]].freeze
      NUMERIC_HOST = /\A(?:[\d.]+|\[[\h:.]+\])\z/
      PPROF = "profile.pb.gz"
      FIREFOX = "firefox.json"
      # How often a request polls for the first samples, which arrive a second after the start.
      FIRST_PART_POLLS = 50
      HTML = "text/html; charset=utf-8"
      # This page reloads by script. If the URL has a fragment, a browser treats a Refresh header as a
      # jump within the page.
      WAITING_PAGE = "<!doctype html><title>Profile</title><p>No samples yet</p>" \
                     "<script>setTimeout(() => location.reload(), 1000)</script>"

      def initialize(window, server, program)
        @program = program
        @window = window
        @server = server
        @token = SecureRandom.hex(16)
        @waiting_pages = WaitingPages.new
      end

      def url = "http://#{@server.host}:#{@server.port}/#{@token}/"
      def pprof_url = url + PPROF
      def firefox_url = "#{FIREFOX_ORIGIN}/from-url/#{URI.encode_www_form_component(url + FIREFOX)}"

      # Sends the final data to the pages that are still open.
      def finish = @waiting_pages.release

      def call(request)
        return Server.plain(403, "Unknown host") unless our_host?(request.headers.fetch("host", ""))

        _, token, name = request.path.split("/", 3)
        # Comparing digests keeps the response time from revealing the token.
        return Server.plain(404, "Not found") unless Digest::SHA256.digest(token.to_s) == Digest::SHA256.digest(@token)
        return Server::Response.new(204, FIREFOX_HEADERS, "") if request.verb == "OPTIONS" && name == FIREFOX
        return Server.plain(405, "Only GET") unless %w[GET HEAD].include?(request.verb)

        route(name, request.query)
      end

      private

      # Guards against DNS rebinding: a web page can point its own name at this address, but the browser then sends
      # that name. Any port is accepted, so that tunnels work.
      def our_host?(header)
        host = header.downcase.sub(/:\d+\z/, "")
        LOCAL_HOSTS.include?(host) || host == @server.host.downcase || (!@server.loopback? && NUMERIC_HOST.match?(host))
      end

      def route(name, query)
        case name
        when nil then Server::Response.new(301, { "Location" => "/#{@token}/" }, "")
        when "" then page
        when "data.json" then data(current)
        when "last.json" then last_data
        when PPROF then pprof(query[/(?:\A|&)seconds=([^&]*)/, 1])
        when FIREFOX then serve(current, "application/json", FIREFOX_HEADERS) { Formats.render(:firefox, _1) }
        else Server.plain(404, "Not found")
        end
      end

      def page
        profile = current or return Server::Response.new(503, { "Content-Type" => HTML }, WAITING_PAGE)
        page = viewer(profile)
        serve(page, HTML, { "Content-Security-Policy" => page.content_security_policy, "X-Frame-Options" => "DENY" },
              &:render)
      end

      def last_data = @waiting_pages.wait ? data(@window.profile, @program.ending) : Server::Response.new(204, {}, "")
      def data(profile, ending = nil) = serve(profile, "application/json") { viewer(_1).data_json(ending) }

      def viewer(profile)
        Formats::Html.new(profile, live: @window.began_at, names: [@program.title(@window.parts.map(&:pid).uniq)])
      end

      # `go tool pprof -seconds N` asks for the next N seconds.
      def pprof(seconds)
        return serve(current, "application/octet-stream", &:to_pprof) unless seconds

        duration = Integer(seconds, 10, exception: false)
        unless duration&.between?(1, @window.seconds)
          return Server.plain(400, "seconds must be from 1 to #{@window.seconds.floor}")
        end

        serve(@window.upcoming(duration), "application/octet-stream", &:to_pprof)
      end

      def current
        FIRST_PART_POLLS.times { @window.profile ? break : sleep(0.1) }
        @window.profile
      end

      def serve(content, type, headers = {})
        return Server::Response.new(200, headers.merge("Content-Type" => type), yield(content)) if content

        Server.plain(503, "No samples yet")
      end
    end
  end
end
