# frozen_string_literal: true

require "objspace"

# Code that allocates known numbers of objects, and ways to find them in a profile.
module MemoryWorkload
  HOOK_CRASHES = RUBY_VERSION.match?(/\A3\.2\.[0-2]\z/)

  Item = Struct.new(:id)

  # Each method allocates on its own line.
  class Shop
    attr_reader :kept

    def initialize = @kept = []
    def item = Item.new(1)
    def text = "y" * 200
    def list = Array.new(2)
    def leak = @kept << ("x" * 200)
    def kept_bytes = [kept, *kept].sum { |each| ObjectSpace.memsize_of(each) }

    # The lines allocate 1, 2 and 3 objects in turn, a cycle that a fixed stride would keep step with.
    def cycle(count)
      count.times do
        Object.new
        2.times { Item.new(1) }
        3.times { Array.new(2) }
      end
    end

    # Malloc blocks are sampled by size, so the leak needs a fair share of their bytes to get enough samples.
    def leak_among_garbage(count)
      count.times do
        leak
        text
        99.times { item }
      end
    end
  end

  def shop = @shop ||= Shop.new

  def total_in(profile, method, type, labels = {})
    name = "MemoryWorkload::Shop##{method}"
    profile.samples.sum do |sample|
      labels <= sample.labels && sample.frames.any? { |frame| frame.name == name } ? sample.values.fetch(type) : 0
    end
  end

  def items_in(profile, type, labels = {})
    total_in(profile, :item, type, labels.merge("allocation class" => "MemoryWorkload::Item"))
  end

  # By the innermost frame that has a line, the largest first. The GC's own memory, such as its mark stack, has none.
  def totals_by_line(profile, type)
    lines = profile.samples.group_by { |sample| sample.frames.find { |frame| frame.line.positive? } }.except(nil)
    lines.transform_values { |samples| samples.sum { |sample| sample.values.fetch(type) } }.sort_by { |_, sum| -sum }
  end
end

RSpec.shared_context "with allocation hooks" do
  include MemoryWorkload

  before { skip "this Ruby crashes with an allocation hook" if MemoryWorkload::HOOK_CRASHES }
end
