# frozen_string_literal: true

require "json"
require "random/formatter"
require_relative "../profile/projection"
require_relative "../runtime/settings"
require_relative "datadog/agent"
require_relative "datadog/tags"
require_relative "http"
require_relative "text"

module Profiler
  module Exporters
    # Uploads to the Datadog Agent, in the form that Datadog's own Ruby library sends. An argument that is left out
    # comes from the usual DD_* variable.
    class Datadog
      SAMPLE_TYPES = {
        "cpu-time" => :cpu, "cpu-samples" => :samples, "wall-time" => :wall, "alloc-samples" => :alloc_objects,
        "heap-live-samples" => :inuse_objects, "heap-live-size" => :inuse_space
      }.freeze
      # Datadog has no state for a thread that lacks a core. Its "blocked" means a lock, so the general "waiting" fits.
      STATES = { States::RUNNING => "had cpu", States::GC => "had cpu", States::CPU_WAIT => "waiting" }.freeze
      LABEL_RULES = {
        Labels::STATE => { values: STATES }, Labels::SPAN_ID => { numbers: :keep },
        Labels::ROOT_SPAN_ID => { numbers: :keep }, Labels::END_TIMESTAMP => { numbers: :keep }
      }.freeze
      OTHER_LABELS = { numbers: :decimal }.freeze
      TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%9NZ"
      private_constant :SAMPLE_TYPES, :STATES, :LABEL_RULES, :OTHER_LABELS, :TIME_FORMAT, :Agent, :Tags

      def initialize(url: nil, service: nil, env: nil, version: nil, tags: {}, timeout: nil, retries: 2, backoff: 0.5,
                     ca_file: nil)
        # An Agent is nearby, and Datadog's clients reach it directly, so NO_PROXY often leaves it out.
        @http = HTTP.new(url || Agent.url(ENV), timeout: timeout || Agent.timeout(ENV), retries:, backoff:, ca_file:,
                                                env: ENV.to_h.except("http_proxy", "HTTP_PROXY"))
        @headers = Agent.headers(ENV).merge("Authorization" => HTTP.basic(@http.address.credentials))
        @tags = Tags.new(ENV, Text.tags(tags).merge(Text.tags({ service:, env:, version: }).compact))
      end

      def call(profile)
        pprof = project(profile) or return
        boundary = Random.new.hex(20) # SecureRandom can need a file descriptor.
        body = [part(boundary, "event", "event.json", "application/json", event(profile)),
                part(boundary, "profile.pprof", "profile.pprof", "application/octet-stream", pprof),
                "--#{boundary}--\r\n"].join
        post(body, "multipart/form-data; boundary=#{boundary}")
      end

      def inspect = "#<#{self.class} #{@http.address}>"

      private

      def project(profile)
        sample_types = profile.timeline? ? SAMPLE_TYPES.merge("timeline" => :wall) : SAMPLE_TYPES
        labels = Projection.label_keys(profile).to_h { |key| [key, LABEL_RULES.fetch(key, OTHER_LABELS)] }
        Projection.new(sample_types:, period: :none, labels:).to_pprof(profile)
      end

      def event(profile)
        start = profile.started_at.getutc
        none = {} # : Hash[String, String]
        JSON.generate({ version: "4", family: "ruby", attachments: ["profile.pprof"], tags_profiler: @tags.for_upload,
                        start: start.strftime(TIME_FORMAT),
                        end: (start + Rational(profile.duration_ns, 10**9)).strftime(TIME_FORMAT),
                        endpoint_counts: nil, process_tags: nil, internal: none, info: none })
      end

      def part(boundary, name, filename, type, content)
        "--#{boundary}\r\nContent-Disposition: form-data; name=\"#{name}\"; filename=\"#{filename}\"\r\n" \
        "Content-Type: #{type}\r\n\r\n".b << content.b << "\r\n"
      end

      def post(body, type)
        @http.post("/profiling/v1/input", @headers.merge("Content-Type" => type), body)
      end
    end
  end
end
