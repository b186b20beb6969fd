# frozen_string_literal: true

require_relative "../profile/documents"

module Profiler
  module Report
    # Amounts as people read them.
    module Units
      NANOSECONDS = Documents::Header::NANOSECONDS_PER
      BYTE_SCALES = { "GiB" => 1 << 30, "MiB" => 1 << 20, "KiB" => 1 << 10 }.freeze

      class << self
        def amount(value, unit)
          return duration(value * NANOSECONDS.fetch(unit)) if NANOSECONDS.key?(unit)

          unit == "bytes" ? bytes(value) : count(value)
        end

        def duration(nanoseconds)
          return "0" if nanoseconds.zero?
          return format("%.2f s", nanoseconds / 1e9) if nanoseconds.abs >= 999_500_000
          return format("%.0f ms", nanoseconds / 1e6) if nanoseconds.abs >= 9_950_000
          return format("%.1f ms", nanoseconds / 1e6) if nanoseconds.abs >= 999_500

          nanoseconds.abs >= 1000 ? format("%.0f µs", nanoseconds / 1e3) : "#{nanoseconds.round} ns"
        end

        def bytes(value)
          name, scale = BYTE_SCALES.find { |_, size| value.abs >= size }
          scale ? "#{format("%.1f", value.fdiv(scale))} #{name}" : "#{value.round} B"
        end

        # A mean keeps its decimals while they matter.
        def count(value)
          return format("%.2g", value) if value.is_a?(Float) && value.abs < 10

          value.round.to_s.gsub(/(?<=\d)(?=(?:\d{3})+\z)/, ",")
        end

        def percent(part, whole) = whole.zero? ? "" : format("%.1f%%", 100.0 * part / whole)

        def plural(number, one, many = "#{one}s") = "#{count(number)} #{number == 1 ? one : many}"
      end
    end
  end
end
