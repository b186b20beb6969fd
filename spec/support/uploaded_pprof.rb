# frozen_string_literal: true

require "stringio"
require "zlib"

# A pprof as a backend sees it. It shares no code with the gem's reader, and raises where pprof's parser would.
class UploadedPprof
  Sample = Struct.new(:stack, :amounts, :labels)
  class Invalid < StandardError; end

  attr_reader :bytesize, :types, :period_type, :period, :time_ns, :samples

  def initialize(gzipped)
    bytes = Zlib.gunzip(gzipped)
    @bytesize = bytes.bytesize
    read_profile(fields(bytes))
  rescue Zlib::Error, IndexError => e
    raise Invalid, e.message
  end

  def total(type) = samples.sum { |sample| sample.amounts.fetch(type) }

  private

  def read_profile(profile)
    @strings = profile[6].map { |text| text.force_encoding(Encoding::UTF_8) }
    raise Invalid, "bad string table" unless @strings.first == "" && @strings.all?(&:valid_encoding?)

    @types = profile[1].map { |type| value_type(type) }
    @period_type = profile[11].map { |type| value_type(type) }.first
    @period, @time_ns = profile.values_at(12, 9).map(&:first)
    @locations = locations(profile)
    @samples = profile[2].map { |sample| read_sample(fields(sample)) }
  end

  def locations(profile)
    names = by_id(profile[5]) { |function| string(function[2]) }
    by_id(profile[4]) { |location| location[4].map { |line| names.fetch(fields(line)[1].first) } }
  end

  def by_id(messages)
    table = messages.map { |message| fields(message) }.to_h { |entry| [entry[1].first, yield(entry)] }
    table.size == messages.size && !table.key?(nil) ? table : raise(Invalid, "a zero or repeated id")
  end

  def read_sample(sample)
    amounts = numbers(sample[2])
    labels = sample[3].to_h { |label| read_label(fields(label)) }
    raise Invalid, "values do not match the sample types" unless amounts.size == types.size
    raise Invalid, "a repeated label" unless labels.size == sample[3].size

    stack = numbers(sample[1]).flat_map { |id| @locations.fetch(id) }
    Sample.new(stack, types.map(&:first).zip(amounts).to_h, labels)
  end

  def read_label(label) = [string(label[1]), label[2].empty? ? label[3].fetch(0, 0) : string(label[2])]

  def value_type(bytes) = fields(bytes).values_at(1, 2).map { |index| string(index) }

  def string(field) = @strings.fetch(field.fetch(0, 0))

  def numbers(field)
    field.flat_map do |entry|
      next entry if entry.is_a?(Integer)

      packed = StringIO.new(entry)
      [].tap { |list| list << varint(packed) until packed.eof? }
    end
  end

  def fields(bytes)
    io = StringIO.new(bytes)
    found = Hash.new { |hash, number| hash[number] = [] }
    until io.eof?
      number, wire_type = varint(io).divmod(8)
      found[number] << (wire_type.zero? ? varint(io) : io.read(varint(io)))
    end
    found
  end

  def varint(io)
    byte = io.readbyte
    byte < 128 ? byte : (byte - 128) + (varint(io) << 7)
  end
end
