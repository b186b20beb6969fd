# frozen_string_literal: true

require_relative "../profile/projection"
require_relative "../report/fiber_waits"
require_relative "http"
require_relative "pyroscope/series"
require_relative "text"

module Profiler
  module Exporters
    # Uploads to the /ingest endpoint of Grafana Pyroscope. Pyroscope files an upload under one period type, so CPU,
    # wall time and memory each go on their own.
    class Pyroscope
      # The server's defaults. It refuses more than 2 MB at once, and half of that leaves room for other processes.
      PART_LIMITS = { max_samples: 16_000, max_bytes: 1_000_000 }.freeze
      MAX_DEPTH = 1000
      # The server refuses a profile that starts over an hour ago. Half of that leaves time for the queue and retries.
      MAX_AGE_SECONDS = 3600
      LONG_WINDOW_SECONDS = MAX_AGE_SECONDS / 2
      MEMORY_TYPES = %i[alloc_objects inuse_objects inuse_space].freeze
      private_constant :PART_LIMITS, :MAX_DEPTH, :MAX_AGE_SECONDS, :LONG_WINDOW_SECONDS, :MEMORY_TYPES, :Series

      def initialize(url:, service: nil, tags: {}, username: nil, password: nil, tenant: nil, timeout: 10,
                     retries: 2, backoff: 0.5, ca_file: nil)
        @http = HTTP.new(url, timeout:, retries:, backoff:, ca_file:)
        @series = Series.new(service, tags)
        tenant = tenant&.to_s&.strip
        raise ArgumentError, "tenant must be printable ASCII" if tenant && !tenant.b.match?(/\A[!-~]+\z/)

        @headers = { "Authorization" => HTTP.basic(credentials(username, password)), "X-Scope-OrgID" => tenant,
                     "Content-Type" => "application/octet-stream" }
      end

      # Sends every part, even after the server refuses one, and then raises the first refusal.
      def call(profile)
        from, to = time_range(profile)
        path = "/ingest?#{query(from, to)}"
        sent = Report::FiberWaits.apart(Report::Selection.of(profile)).profile
        refusals = projections(profile).flat_map do |projection|
          parts = projection.parts(sent, **PART_LIMITS, start_ns: (from.to_i * 1_000_000_000) + from.nsec)
          parts.filter_map { |part| upload(path, part) }
        end
        raise explained(refusals.fetch(0), from) if refusals.any?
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

      def time_range(profile)
        from = profile.started_at
        to = from + Rational(profile.duration_ns, 10**9)
        return [from, to] if to - from <= LONG_WINDOW_SECONDS

        Log.once(:pyroscope_window, "Pyroscope refuses a profile that began over an hour ago, so windows of over " \
                                    "#{LONG_WINDOW_SECONDS / 60} minutes are filed under the time at which they end")
        [to, to]
      end

      def query(from, to)
        URI.encode_www_form(name: @series.name, format: "pprof", spyName: "profiler", from: from.to_i, until: to.to_i)
      end

      def explained(refusal, from)
        return refusal if Real.time - from <= MAX_AGE_SECONDS

        Rejected.new("#{refusal.message}. The profile is over an hour old, which Pyroscope refuses by default")
      end

      def projections(profile)
        labels = @series.label_rules(profile)
        [
          projection([:cpu], ["cpu", "nanoseconds", profile.period_ns.to_i], labels),
          projection([:wall, Report::FiberWaits::TYPE], ["wall", "nanoseconds", profile.period_ns.to_i], labels),
          # A series for each pair of allocation class and thread would be too many.
          projection(MEMORY_TYPES, ["space", "bytes", 1], labels.except(Labels::THREAD_NAME, Labels::STATE))
        ]
      end

      def projection(types, period, labels)
        Projection.new(sample_types: types.to_h { |type| [type.name, type] }, period:, labels:, max_depth: MAX_DEPTH)
      end

      # Returns the error if the server refuses.
      def upload(path, part)
        @http.post(path, @headers, part)
        nil
      rescue Rejected => e
        e
      end
    end
  end
end
