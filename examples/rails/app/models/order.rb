# frozen_string_literal: true

Order = Struct.new(:id, :customer, :placed_at, :items) do
  # The same id always gives the same order.
  def self.find(id)
    random = Random.new(id)
    items = Array.new(random.rand(1..5)) do
      { product: %w[green_tea coffee_beans tea_pot milk_jug].sample(random:), cents: random.rand(100..9999) }
    end
    new(id, "customer#{random.rand(1000)}@example.com", random.rand(1..500).hours.ago, items)
  end

  def total = items.sum { |item| item[:cents] } / 100.0

  def to_param = id.to_s
end
