# frozen_string_literal: true

require_relative "../base/log"
require_relative "memory_hooks"
require_relative "native_frames"

module Profiler
  # A session's options, checked.
  class Options
    DEFAULTS = {
      interval_ms: 9, time_mode: :both, threads: :all, max_depth: 1024, signals: :auto, clock: :auto,
      overhead_target_percentage: nil, gc: true, timeline: false, allocations: false, heap: false, native: false,
      exact: true, fibers: :all
    }.freeze

    CHOICES = {
      time_mode: %i[both cpu wall], signals: [:auto, true, false], clock: %i[auto getrusage],
      gc: [true, false], timeline: [true, false], allocations: [true, false], heap: [true, false],
      native: [true, false], exact: [true, false], fibers: %i[all current]
    }.freeze

    # Three frames are the least that hold a root, a leaf and the marker between them.
    RANGES = { interval_ms: 0.1..1000, max_depth: 3..65_536, overhead_target_percentage: 0.01..100 }.freeze

    # With `lenient`, an option that is unsafe on this Ruby is logged and switched off instead of refused.
    def initialize(lenient: false, **given)
      unknown = given.keys - DEFAULTS.keys
      raise ArgumentError, "unknown option #{unknown.first.inspect}; the options are #{known}" if unknown.any?

      checked = DEFAULTS.merge(given).to_h { |name, value| [name, check(name, value)] }
      checked[:native] &&= NativeFrames.prepare(signals: checked[:signals], lenient:)
      @values = checked.merge(MemoryHooks.overrides(checked, lenient:)).freeze
    end

    def to_h = @values
    def [](name) = @values.fetch(name)

    # The threads to profile, or nil for all.
    def threads
      chosen = self[:threads]
      chosen unless chosen == :all
    end

    private

    def known = DEFAULTS.keys.join(", ")

    def check(name, value)
      return value if value.nil? && DEFAULTS[name].nil?
      return check_threads(value) if name == :threads

      RANGES.key?(name) ? check_number(name, value) : check_choice(name, value)
    end

    def check_choice(name, value)
      choices = CHOICES.fetch(name)
      chosen = value.is_a?(String) ? value.to_sym : value
      return chosen if choices.include?(chosen)

      refuse(name, "one of #{choices.map(&:inspect).join(", ")}", value)
    end

    def check_number(name, value)
      range = RANGES.fetch(name)
      whole = name == :max_depth
      return value if value.is_a?(whole ? Integer : Numeric) && value.real? && range.cover?(value)

      refuse(name, "#{whole ? "an Integer" : "a number"} from #{range.begin} to #{range.end}", value)
    end

    def check_threads(value)
      return :all if [:all, "all"].include?(value)
      return [Thread.current].freeze if [:current, "current"].include?(value)

      list = value.is_a?(Enumerable) ? value.to_a.dup : [value]
      return list.freeze if list.any? && list.all?(Thread)

      refuse(:threads, ":all, :current or a list of threads", value)
    end

    def refuse(name, expected, value)
      raise ArgumentError, "#{name} must be #{expected}, not #{value.inspect}"
    end
  end
  private_constant :Options
end
