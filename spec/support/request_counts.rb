# frozen_string_literal: true

# The requests that a profile counted, read from its pprof without the gem's reader.
module RequestCounts
  # Rows of endpoint, count and longest duration, by endpoint.
  def self.of(profile)
    counted = UploadedPprof.new(profile.to_pprof).samples.select { |sample| sample.amounts["requests"]&.positive? }
    counted.group_by { |sample| sample.labels["trace endpoint"] }.sort.map do |endpoint, samples|
      [endpoint, samples.sum { _1.amounts["requests"] }, samples.map { _1.labels["request duration_ns"] }.max]
    end
  end
end
