# frozen_string_literal: true

# Estimates that assume no distribution. An estimate is a value, and the ends of its 95% confidence interval.
module Statistics
  FEWEST_FOR_INTERVAL = 6
  RESAMPLES = 400

  module_function

  def quantile(values, share)
    sorted = values.sort
    position = share * (sorted.size - 1)
    sorted[position.floor] + ((sorted[position.ceil] - sorted[position.floor]) * (position % 1))
  end

  # The interval is that of the sign test.
  def median(values)
    estimate = { value: quantile(values, 0.5), count: values.size }
    return estimate if values.size < FEWEST_FOR_INTERVAL

    outside = [((values.size - 1) / 2.0) - (0.98 * Math.sqrt(values.size)), 0].max.floor
    low, high = values.sort.values_at(outside, -1 - outside)
    estimate.merge(low:, high:)
  end

  # For any figure that the block computes from rounds.
  def bootstrap(rounds)
    estimate = { value: yield(rounds), count: rounds.size }
    return estimate if rounds.size < FEWEST_FOR_INTERVAL

    values = Array.new(RESAMPLES) { yield Array.new(rounds.size) { rounds.sample } }
    estimate.merge(low: quantile(values, 0.025), high: quantile(values, 0.975))
  end
end
