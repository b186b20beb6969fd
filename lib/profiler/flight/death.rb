# frozen_string_literal: true

require_relative "../report/caption"
require_relative "../report/deaths"
require_relative "../report/units"

module Profiler
  module Flight
    # Says what a process was doing when it died, from the samples of its record.
    class Death
      GVL = "gvl"
      UNCHANGED = "unchanged_ns"
      # A thread that has held the GVL at one stack for this long is taken to be blocking all the others.
      STUCK_NS = 1_000_000_000
      # Growth is reported only if it is at least this much, and at least a tenth of the earlier RSS.
      NOTABLE_BYTES = 16 << 20
      OWN_FILE = %r{\A[(<]|/lib/profiler(?:/|\.rb\z)}

      # `rss` is the lowest recent RSS, the last one, and the time between the two.
      def initialize(pid, time, samples, rss, idle:)
        @pid = pid
        @time = time
        @growth, @threads = samples.partition { |sample| sample.values.fetch(:rss_growth).positive? }
        @from_bytes, @to_bytes, @span_ns = rss
        @idle = idle
      end

      def comment = Report::Deaths.comment(@pid, @time, [activity, others, memory].compact.join(" "), idle: @idle)

      private

      def age_ns(sample) = sample.labels[Labels::UNFINISHED].then { _1.is_a?(Integer) ? _1 : 0 }
      def requests = @threads.select { |sample| age_ns(sample).positive? }

      def stuck?(sample)
        unchanged_ns = sample.labels[UNCHANGED]
        sample.labels.key?(GVL) && unchanged_ns.is_a?(Integer) && unchanged_ns >= STUCK_NS
      end

      # Returns the sample to name. A request that uses CPU is a likelier cause than an older one that only waits, such
      # as an event stream.
      def culprit
        @culprit ||= @threads.find { stuck?(_1) } || requests.select { working?(_1) }.max_by { age_ns(_1) } ||
                     @threads.max_by { [age_ns(_1), _1.labels.key?(GVL) ? 1 : 0] }
      end

      def working?(sample) = age_ns(sample) >= STUCK_NS && sample.labels[Labels::STATE] == States::RUNNING

      def activity
        sample = culprit or return "."
        labels = sample.labels
        subject = if age_ns(sample).positive?
                    "#{Report::Units.duration(age_ns(sample))} into `#{labels[Labels::ENDPOINT]}`"
                  else
                    "in thread #{labels[Labels::THREAD_NAME] || labels[Labels::THREAD_ID]}"
                  end
        ", #{[subject, place(sample.frames)].compact.join(", ")}."
      end

      # Describes the application's innermost line, and the method that it had called.
      def place(frames)
        index = line_index(frames) or return
        "at #{line(frames.fetch(index))} in `#{frames.fetch([index - 1, 0].max.to_i).name}`"
      end

      def line_index(frames)
        frames.index { |frame| Report::Origin.of(frame) == :app && !OWN_FILE.match?(frame.file) } ||
          frames.index { |frame| !frame.file.empty? }
      end

      def line(frame) = Report::Caption.line(Report::Caption.fields(frame))

      # The count is a lower bound, because the record lacks the newest requests and holds at most 64.
      def others
        count = requests.count { |sample| !sample.equal?(culprit) }
        return if count.zero?

        "At least #{Report::Units.plural(count, "other request was", "other requests were")} in flight."
      end

      def memory
        return unless @to_bytes.positive?

        from, to = [@from_bytes, @to_bytes].map { Report::Units.bytes(_1) }
        return "Its RSS was #{to}." if @to_bytes - @from_bytes < [NOTABLE_BYTES, @from_bytes / 10].max

        "Its RSS had grown from #{from} to #{to} in the last #{[(@span_ns / 1e9).round, 1].max} s#{grower}."
      end

      def grower
        bytes = Hash.new(0) # : Hash[String?, Integer]
        @growth.each do |sample|
          bytes[line_index(sample.frames)&.then { line(sample.frames.fetch(_1)) }] += sample.values.fetch(:rss_growth)
        end
        place, most = bytes.max_by { |_, grown| grown }
        ", mostly at #{place}" if place && 2 * most.to_i > [bytes.values.sum, @to_bytes - @from_bytes].max
      end
    end
  end
end
