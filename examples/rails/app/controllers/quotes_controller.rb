# frozen_string_literal: true

# Bound by I/O.
class QuotesController < ApplicationController
  SUPPLIER_TIMEOUT_SECONDS = 0.1

  def show
    render plain: ask_supplier || "no quote today"
  end

  private

  # A pipe that nobody writes to stands for a slow service.
  def ask_supplier
    IO.pipe { |reply, _request| reply.gets if reply.wait_readable(SUPPLIER_TIMEOUT_SECONDS) }
  end
end
