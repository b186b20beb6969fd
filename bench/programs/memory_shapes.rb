# frozen_string_literal: true

require "fiddle"
require "objspace"
require "zlib"

# Ways of holding 50 MB or more, each on one line among garbage. A shape gives the bytes that it holds, by a measure
# that is not the profiler's.
module MemoryShapes
  MB = 1_000_000
  # Those whose blocks are of 4 MB or more.
  LARGE = %i[one_huge_string growing_string growing_array large_native_blocks].freeze
  ALL = [*LARGE, :strings_of_a_megabyte, :strings_of_a_kilobyte, :small_hashes, :small_arrays, :plain_objects,
         :small_native_blocks, :deflate_streams].freeze
  # zlib.h gives this size for the default window and memory level, "plus a few kilobytes".
  DEFLATE_BYTES = (256 + 6) << 10
  KEPT = [] # rubocop:disable Style/MutableConstant -- the shapes fill it

  module_function

  def garbage(count) = count.times { |number| [number.to_s, "g" * 700] }
  def size_of(objects) = objects.sum { |object| ObjectSpace.memsize_of(object) }

  # The block makes one part of what is held. Its line is the one to find.
  def among_garbage(parts, garbage_each)
    kept = Array.new(parts)
    parts.times do |index|
      garbage(garbage_each)
      kept[index] = held { yield index }
    end
    KEPT << kept
    kept
  end

  def held = yield

  def one_huge_string = size_of(among_garbage(1, 100_000) { "x" * (100 * MB) })
  def strings_of_a_megabyte = size_of(among_garbage(60, 2000) { "x" * MB })
  def strings_of_a_kilobyte = size_of(among_garbage(50_000, 3) { "x" * 1000 })
  def small_hashes = size_of(among_garbage(320_000, 1) { |index| { id: index, next: index + 1 } })
  def small_arrays = size_of(among_garbage(60_000, 2) { |index| Array.new(100, index) })
  def plain_objects = size_of(among_garbage(1_300_000, 0) { Object.new })
  def large_native_blocks = among_garbage(12, 10_000) { Fiddle.malloc(5 * MB) }.size * 5 * MB
  def small_native_blocks = among_garbage(100_000, 2) { Fiddle.malloc(500) }.size * 500
  def deflate_streams = among_garbage(200, 1000) { Zlib::Deflate.new }.size * DEFLATE_BYTES

  def growing_string
    text = +""
    piece = "x" * 10_000
    among_garbage(6000, 20) { text << piece }
    size_of([text])
  end

  def growing_array
    list = []
    among_garbage(700, 100) { 10_000.times { |number| list << number } && list }
    size_of([list])
  end
end
