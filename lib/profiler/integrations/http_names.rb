# frozen_string_literal: true

require_relative "call_names"

module Profiler
  # Names an outgoing HTTP request by its verb, host and path, as in "HTTP GET example.com/users/:id". Paths hold ids
  # and tokens, so a segment stays only if it is made of a few words, and does not follow a plural such as "users".
  module HttpNames
    NAMES = CallNames.new(most: 500, others: "HTTP (other calls)")
    USUAL_PORTS = [80, 443].freeze
    VERB = /\A[A-Z]{3,12}\z/
    HOST = /\A[\w.:-]{1,253}\z/
    PATH = %r{\A/[^?#;]{0,1024}}
    WORDS = /\A[._]?[A-Z]?[a-z]{1,15}(?:(?:[_.-][A-Z]?|[A-Z])[a-z]{2,15}){0,3}\z/
    VERSION = /\Av\d{1,2}\z/
    VERSION_START = %r{/v\d}
    PLURAL = /[a-rtv-z]s\z/
    SEGMENT_LIMIT = 8

    class << self
      def of(http, request)
        verb = request.method
        path = key_of(request.path)
        NAMES.of(http.address, "#{verb} #{http.port} #{path}") do
          "HTTP #{VERB.match?(verb) ? verb : "OTHER"} #{host(http)}#{pattern(path[PATH].to_s)}".force_encoding(Encoding::UTF_8)
        end
      end

      private

      # Returns the cache key of a path. Paths that differ only in their query string or their digits share a name, so
      # they share a key. The digits of a version, as in /v2, are kept.
      def key_of(path)
        path = path[0, path.index("?") || path.size].to_s.b
        kept = (path.rindex(VERSION_START) || -4) + 4
        path[0, kept].to_s << path[kept..].to_s.tr_s("0-9", "0")
      end

      def host(http)
        name = HOST.match?(http.address) ? http.address : "(host)"
        USUAL_PORTS.include?(http.port) ? name : "#{name}:#{http.port.to_i}"
      end

      def pattern(path)
        segments = path.split("/") - [""]
        shown = [] # : Array[String]
        segments.first(SEGMENT_LIMIT).each { |segment| shown << (word?(segment, shown.last.to_s) ? segment : ":id") }
        "/#{shown.join("/")}#{"/*" if segments.size > SEGMENT_LIMIT}"
      end

      def word?(segment, previous) = VERSION.match?(segment) || (WORDS.match?(segment) && !PLURAL.match?(previous))
    end
  end
  private_constant :HttpNames
end
