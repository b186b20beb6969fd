# frozen_string_literal: true

# Writes protobuf by hand, so that specs can make any pprof, valid or not, without the encoder under test.
module Protobuf
  module_function

  # Takes field number => value. An Integer is a varint, a String is bytes, a Hash is a message, an Array repeats.
  def message(fields)
    fields.flat_map { |number, values| (values.is_a?(Array) ? values : [values]).map { |value| field(number, value) } }
          .join.b
  end

  def field(number, value)
    return varint(number << 3) + varint(value) if value.is_a?(Integer)

    bytes = value.is_a?(Hash) ? message(value) : value.b
    varint((number << 3) | 2) + varint(bytes.bytesize) + bytes
  end

  def packed(numbers) = numbers.map { |number| varint(number) }.join.b

  def varint(number)
    *leading, last = (number % (2**64)).digits(128)
    [*leading.map { |digit| digit | 128 }, last].pack("C*")
  end
end
