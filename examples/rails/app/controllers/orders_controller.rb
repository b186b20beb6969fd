# frozen_string_literal: true

# Ordinary Rails work: objects, partials, helpers and routes.
class OrdersController < ApplicationController
  def index
    @orders = (1..25).map { |id| Order.find(id) }
  end

  def show
    render json: Order.find(params[:id].to_i)
  end
end
