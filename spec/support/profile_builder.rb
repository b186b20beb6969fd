# frozen_string_literal: true

require_relative "protobuf"

# Makes a profile with known contents.
#
#   ProfileBuilder.build(sample_types: %i[samples cpu wall]) do |builder|
#     builder.sample(["Kernel#sleep", "App#run app.rb:12"], wall: 5_000_000, labels: { "thread id" => 1 })
#     builder.gc_event(end_timestamp_ns: ProfileBuilder::START_NS + 9, duration_ns: 4, labels: { "thread id" => 1 })
#   end
#
# Frames go leaf first. Each is "name", "name file:line", a Hash (name:, file:, line:, first_line:, address:,
# library:), or an Array of those for inlined calls, innermost first. A value left out is 0, but `samples` is 1.
# `sample_types` may also be a Hash of name => unit.
class ProfileBuilder
  START_NS = 1_700_000_000 * (10**9)
  UNITS = { cpu: "nanoseconds", wall: "nanoseconds", inuse_space: "bytes", alloc_space: "bytes",
            peak_space: "bytes", rss_growth: "bytes" }.freeze
  DEFAULTS = { sample_types: %i[samples cpu wall], default_sample_type: nil, started_at: Time.at(START_NS / (10**9)),
               duration_ns: 10**9, period_ns: 9_000_000, comments: [] }.freeze

  def self.build(**options) = new(**options).tap { |builder| yield builder if block_given? }.build

  def initialize(**options)
    unknown = options.keys - DEFAULTS.keys
    raise ArgumentError, "unknown options: #{unknown}" if unknown.any?

    @options = DEFAULTS.merge(options)
    types = @options[:sample_types]
    @units = types.is_a?(Hash) ? types : types.to_h { |name| [name, UNITS.fetch(name, "count")] }
    @strings = { "".b => 0 }
    @functions, @mappings, @locations = Array.new(3) { Hash.new { |ids, entry| ids[entry] = ids.size + 1 } }
    @samples = []
  end

  def sample(frames, labels: {}, **values)
    unknown = values.keys - @units.keys
    raise ArgumentError, "not a sample type: #{unknown}" if unknown.any?

    numbers = @units.keys.map { |name| values.fetch(name, name == :samples ? 1 : 0) }
    @samples << { 1 => Protobuf.packed(frames.map { |frame| location(frame) }), 2 => Protobuf.packed(numbers),
                  3 => labels.map { |key, value| label(key, value) } }
    self
  end

  def gc_event(end_timestamp_ns:, duration_ns:, reason: "newobj", major: false, labels: {})
    own = { "gc reason" => reason, "gc type" => major ? "major" : "minor", "gc duration_ns" => duration_ns,
            "end_timestamp_ns" => end_timestamp_ns }
    sample(["(garbage collection)"], labels: labels.merge(own), **@units.transform_values { 0 })
  end

  def build = Profiler::Profile.parse(to_bytes)

  # Plain pprof, not gzipped.
  def to_bytes
    tables = { 3 => @mappings, 4 => @locations, 5 => @functions }.transform_values do |ids|
      ids.map { |entry, id| { 1 => id, **entry } }
    end
    types = @units.map { |name, unit| { 1 => string(name), 2 => string(unit) } }
    Protobuf.message({ 1 => types, 2 => @samples, **tables, **header }.merge(6 => @strings.keys))
  end

  private

  def header
    { 9 => (@options[:started_at].to_r * (10**9)).to_i, 10 => @options[:duration_ns],
      11 => { 1 => string("wall"), 2 => string("nanoseconds") }, 12 => @options[:period_ns],
      13 => @options[:comments].map { |comment| string(comment) }, 14 => string(@options[:default_sample_type]) }
  end

  def string(text) = @strings[text.to_s.b] ||= @strings.size

  def label(key, value)
    return { 1 => string(key), 2 => string(value) } unless value.is_a?(Integer)

    { 1 => string(key), 3 => value, 4 => value.zero? ? string(key) : 0 }
  end

  def location(frame)
    calls = (frame.is_a?(Array) ? frame : [frame]).map { |call| call.is_a?(Hash) ? call : parse(call) }
    library, address = calls.first.values_at(:library, :address)
    @locations[{ 2 => library ? @mappings[{ 3 => 2**48, 5 => string(library) }] : 0, 3 => address || 0,
                 4 => calls.select { |call| call[:name] }.map { |call| line(call) } }]
  end

  def line(call)
    function = { 2 => string(call[:name]), 4 => string(call[:file]), 5 => call[:first_line] || 0 }
    { 1 => @functions[function], 2 => call[:line] || 0 }
  end

  def parse(text)
    match = /\A(.+) (\S+):(\d+)\z/m.match(text.b)
    match ? { name: match[1], file: match[2], line: match[3].to_i, first_line: 1 } : { name: text }
  end
end
