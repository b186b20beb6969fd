# frozen_string_literal: true

require_relative "profile_builder"

# Seeded profiles with awkward contents, and what each must read back as.
class RandomProfile
  TEXTS = ["a", "Foo#bar", "block in <class:A> (2 levels)", "a;b\n", "日本語", "🔥", "nul\0byte", "x" * 200].freeze
  NUMBERS = [0, 1, -1, 127, 128, 2**32, -(2**40), 2**55].freeze
  TYPES = %i[samples cpu wall alloc_objects inuse_space].freeze

  # [frames, labels] => values, with equal samples summed.
  attr_reader :expected, :builder

  def self.summary(profile)
    profile.samples.to_h { |sample| [[sample.frames.map(&:to_h), sample.labels], sample.values] }
  end

  def initialize(seed)
    @random = Random.new(seed)
    @types = TYPES.sample(@random.rand(1..TYPES.size), random: @random)
    @builder = ProfileBuilder.new(sample_types: @types, default_sample_type: pick(@types), comments: some(2) do
      pick(TEXTS)
    end,
                                  duration_ns: @random.rand(10**12), period_ns: @random.rand(10**9))
    @expected = {}
    stacks = Array.new(8) { some(6) { location } }
    some(30) { add(pick(stacks), some(3) { [pick(TEXTS), pick(TEXTS + NUMBERS)] }.to_h) }
  end

  def profile = builder.build

  private

  def pick(list) = list.sample(random: @random)
  def some(most, &) = Array.new(@random.rand(0..most), &)

  def location
    place = pick([{ address: nil, library: nil }, { address: @random.rand(1...(2**64)), library: pick(TEXTS) }])
    Array.new(@random.rand(1..2)) do
      { name: pick(TEXTS), file: pick(["", *TEXTS]), line: pick(NUMBERS), first_line: pick(NUMBERS), **place }
    end
  end

  def add(stack, labels)
    values = @types.to_h { |type| [type, pick(NUMBERS)] }
    builder.sample(stack, labels:, **values)
    (expected[[stack.flatten, labels]] ||= {}).merge!(values) { |_type, sum, value| sum + value }
  end
end
