# frozen_string_literal: true

# Bound by CPU.
class PrimesController < ApplicationController
  def count
    render plain: (2..40_000).count { |number| prime?(number) }
  end

  private

  def prime?(number) = (2..Integer.sqrt(number)).none? { |divisor| (number % divisor).zero? }
end
