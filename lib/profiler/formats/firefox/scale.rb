# frozen_string_literal: true

module Profiler
  module Formats
    class Firefox
      # What a sample weighs and how long it lasts: wall time, else CPU time, else the default sample type.
      class Scale
        NS_PER_MS = 1_000_000

        attr_reader :type, :start_ns, :interval_ns, :weight_type

        def initialize(profile)
          clocks = profile.sample_types.select { |type| type.unit == "nanoseconds" }.map(&:name)
          @type = (%i[wall cpu] & clocks).first || profile.default_sample_type
          @time = clocks.include?(@type)
          @cpu = clocks.include?(:cpu)
          @weight_type = weight_type_of(profile)
          @start_ns = (profile.started_at.to_r * 1_000_000_000).to_i
          period_ns = profile.period_ns
          @interval_ns = period_ns&.positive? ? period_ns : NS_PER_MS
        end

        def ms(nanoseconds) = nanoseconds.fdiv(NS_PER_MS)
        def time(epoch_ns) = ms(epoch_ns - start_ns)
        def cpu? = @cpu
        def counts?(sample) = sample.values.fetch(@type).positive?
        def weight(sample) = @time ? ms(sample.values.fetch(@type)) : sample.values.fetch(@type)
        def length_ns(sample) = @time ? sample.values.fetch(@type) : interval_ns

        # Gives samples that have no time an end each, one after another.
        def end_to_end(samples)
          end_ns = start_ns
          samples.map { |sample| [sample, end_ns += length_ns(sample)] }
        end

        # The same within `room_ns`. Thousands of waits end to end would dwarf the real threads on the timeline.
        def squeezed(samples, room_ns)
          total_ns = samples.sum { |sample| length_ns(sample) } # : Integer
          room_ns = total_ns unless room_ns.between?(1, total_ns)
          end_to_end(samples).map { |sample, end_ns| [sample, start_ns + ((end_ns - start_ns) * room_ns / total_ns)] }
        end

        private

        def weight_type_of(profile)
          return "tracing-ms" if @time

          profile.sample_types.any? { |type| type.name == @type && type.unit == "bytes" } ? "bytes" : "samples"
        end
      end
    end
  end
end
