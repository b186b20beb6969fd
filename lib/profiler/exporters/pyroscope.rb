# frozen_string_literal: true

require "json"
require "random/formatter"
require_relative "../profile/projection"
require_relative "../report/fiber_waits"
require_relative "http"
require_relative "pyroscope/series"
require_relative "text"

module Profiler
  module Exporters
    # Uploads to the push API of Grafana Pyroscope. An upload can have only one period type, so CPU time, wall time,
    # delay and memory are sent separately.
    class Pyroscope
      PATH = "/push.v1.PusherService/Push"
      # These follow the server's default limits. It refuses more than 2 MB at once, and we use half to leave room
      # for other processes.
      PART_LIMITS = { max_samples: 16_000, max_bytes: 1_000_000 }.freeze
      MAX_DEPTH = 1000
      # The server refuses a profile that began over an hour ago. A window may use half of that hour, which leaves time
      # for the queue and for retries.
      MAX_AGE_SECONDS = 3600
      LONG_WINDOW_SECONDS = MAX_AGE_SECONDS / 2
      MEMORY_TYPES = %i[alloc_objects alloc_space inuse_objects inuse_space rss_growth].freeze
      private_constant :PATH, :PART_LIMITS, :MAX_DEPTH, :MAX_AGE_SECONDS, :LONG_WINDOW_SECONDS, :MEMORY_TYPES, :Series

      def initialize(url:, service: nil, tags: {}, username: nil, password: nil, tenant: nil, timeout: 10,
                     retries: 2, backoff: 0.5, ca_file: nil)
        @http = HTTP.new(url, timeout:, retries:, backoff:, ca_file:)
        @series = Series.new(service, tags)
        tenant = tenant&.to_s&.strip
        raise ArgumentError, "tenant must be printable ASCII" if tenant && !tenant.b.match?(/\A[!-~]+\z/)

        @headers = { "Authorization" => HTTP.basic(credentials(username, password)), "X-Scope-OrgID" => tenant,
                     "Content-Type" => "application/json" }
      end

      # Sends every part, even after the server refuses one, and then raises the first refusal.
      def call(profile)
        start_ns = start_ns(profile)
        sent = Report::FiberWaits.apart(Report::Selection.of(profile)).profile
        refusals = [] # : Array[Error]
        projections(profile).each do |name, projection|
          projection.parts(sent, **PART_LIMITS, start_ns:).each { |part| upload(body(name, part), refusals) }
        end
        raise explained(refusals.fetch(0), start_ns) if refusals.any?
      ensure
        Documents.of(sent).discard if sent && !sent.equal?(profile)
      end

      def inspect = "#<#{self.class} #{@http.address}>"

      private

      def credentials(username, password)
        in_url = @http.address.credentials
        return in_url unless username || password

        user = username || in_url&.first or raise ArgumentError, "username must be given with a password"
        [user.to_s, (password || in_url&.last).to_s]
      end

      def start_ns(profile)
        start_ns = Documents::Header.of(Documents.of(profile)).start_ns + @series.offset_ns
        return start_ns if profile.duration_ns <= LONG_WINDOW_SECONDS * 1_000_000_000

        Log.once(:pyroscope_window, "Pyroscope refuses a profile that began over an hour ago, so windows of over " \
                                    "#{LONG_WINDOW_SECONDS / 60} minutes are filed under the time at which they end")
        start_ns + profile.duration_ns
      end

      def explained(refusal, start_ns)
        return refusal if refusal.is_a?(Unavailable) || Real.time - Real.time_at(start_ns) <= MAX_AGE_SECONDS

        Rejected.new("#{refusal.message}. The profile is over an hour old, which Pyroscope refuses by default")
      end

      # Returns a Projection for each profile name in Pyroscope. Every combination of labels makes a series, so each
      # profile keeps only one of the labels that have many values.
      def projections(profile)
        labels = @series.label_rules(profile)
        period_ns = profile.period_ns.to_i
        {
          "process_cpu" => projection([:cpu], ["cpu", "nanoseconds", period_ns], labels.except(Labels::STATE)),
          "wall" => projection([:wall, Report::FiberWaits::TYPE], ["wall", "nanoseconds", period_ns], labels),
          # Grafana knows this type from Go's mutex profile.
          "mutex" => projection([:delay], ["contentions", "count", 1], labels),
          "memory" => projection(MEMORY_TYPES, ["space", "bytes", 1], labels.except(Labels::ENDPOINT, "job", Labels::STATE))
        }
      end

      def projection(types, period, labels)
        Projection.new(sample_types: types.to_h { |type| [type.name, type] }, period:, labels:, max_depth: MAX_DEPTH)
      end

      def body(name, part)
        labels = @series.labels(name).map { |key, value| { name: key, value: } }
        JSON.generate({ series: [{ labels:,
                                   samples: [{ ID: Real::Random.new.uuid, rawProfile: [part].pack("m0") }] }] })
      end

      # A 429 that outlasts the retries means that the limit on series is reached. Later parts may still fit, so they
      # are sent, but without retries.
      def upload(body, refusals)
        refusals.any?(HTTP::Throttled) ? @http.post(PATH, @headers, body, retries: 0) : @http.post(PATH, @headers, body)
      rescue Rejected, HTTP::Throttled => e
        refusals << e
      end
    end
  end
end
