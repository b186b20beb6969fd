# frozen_string_literal: true

require "json"
require "random/formatter"
require_relative "../profile/projection"
require_relative "../runtime/settings"
require_relative "datadog/agent"
require_relative "datadog/gc_events"
require_relative "datadog/metadata"
require_relative "datadog/tags"
require_relative "datadog/waits"
require_relative "http"
require_relative "text"

module Profiler
  module Exporters
    # Uploads to the Datadog Agent, in the form that Datadog's own Ruby library sends. An argument that is left out
    # comes from the usual DD_* variable.
    class Datadog
      SAMPLE_TYPES = {
        "cpu-time" => :cpu, "cpu-samples" => :samples, "wall-time" => :wall, "alloc-samples" => :alloc_objects,
        "alloc-size" => :alloc_space, "heap-live-samples" => :inuse_objects, "heap-live-size" => :inuse_space,
        "timeline" => :timeline
      }.freeze
      # Datadog has no state for a thread that waits for a CPU. The Waits module maps the other states.
      STATES = { States::RUNNING => "had cpu", States::GC => "had cpu", States::CPU_WAIT => "waiting" }.freeze
      LABEL_RULES = {
        Labels::STATE => { values: STATES }, Labels::SPAN_ID => { numbers: :keep },
        Labels::ROOT_SPAN_ID => { numbers: :keep }, Labels::END_TIMESTAMP => { numbers: :keep },
        Labels::SLOW_REQUEST => { numbers: :drop }, Labels::REQUEST_START => { numbers: :drop },
        Labels::UNFINISHED => { numbers: :drop }
      }.freeze
      OTHER_LABELS = { numbers: :decimal }.freeze
      TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%9NZ"
      private_constant :SAMPLE_TYPES, :STATES, :LABEL_RULES, :OTHER_LABELS, :TIME_FORMAT,
                       :Agent, :Container, :GCEvents, :Metadata, :Tags, :Waits

      def initialize(url: nil, service: nil, env: nil, version: nil, tags: {}, timeout: nil, retries: 2, backoff: 0.5,
                     ca_file: nil)
        # HTTP_PROXY is ignored. An Agent is nearby and Datadog's clients reach it directly, so NO_PROXY often omits it.
        @http = HTTP.new(url || Agent.url(ENV), timeout: timeout || Agent.timeout(ENV), retries:, backoff:, ca_file:,
                                                env: ENV.to_h.except("http_proxy", "HTTP_PROXY"))
        @headers = Agent.headers(ENV).merge("Authorization" => HTTP.basic(@http.address.credentials))
        @tags = Tags.new(ENV, Text.tags(tags).merge(Text.tags({ service:, env:, version: }).compact))
      end

      # A Worker takes this as its default for `timeline`.
      def timeline? = true

      def call(profile)
        pprof = Waits.relabelled(profile) { |relabelled| project(relabelled) } or return
        files = { "profile.pprof" => pprof, "code-provenance.json" => compressed(Metadata.code_provenance),
                  "metrics.json" => compressed(Metadata.metrics(profile)) }
        boundary = Real::Random.new.hex(20) # SecureRandom can need a file descriptor.
        body = [part(boundary, "event", "event.json", "application/json", event(profile, files.keys)),
                *files.map { |name, bytes| part(boundary, name, name, "application/octet-stream", bytes) },
                "--#{boundary}--\r\n"].join
        post(body, "multipart/form-data; boundary=#{boundary}")
      end

      def inspect = "#<#{self.class} #{@http.address}>"

      private

      def project(profile)
        labels = Projection.label_keys(profile).to_h { |key| [key, LABEL_RULES.fetch(key, OTHER_LABELS)] }
        Projection.new(sample_types: SAMPLE_TYPES, period: :none, labels:).to_pprof(profile)
      end

      def compressed(value) = Native.gzip(JSON.generate(value))

      def event(profile, attachments)
        start = profile.started_at.getutc
        none = {} # : Hash[String, String]
        JSON.generate({ version: "4", family: "ruby", attachments:, tags_profiler: @tags.for_upload,
                        start: start.strftime(TIME_FORMAT),
                        end: (start + Rational(profile.duration_ns, 10**9)).strftime(TIME_FORMAT),
                        endpoint_counts: Metadata.endpoint_counts(profile), process_tags: nil, internal: none,
                        info: Metadata.info(@tags) })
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
