# frozen_string_literal: true

require_relative "rails_overhead"

module Measures
  # CPU time of the Rails example under Falcon, which runs each request in a fiber.
  class FalconOverhead < RailsOverhead
    def run
      return unless BenchGems.version("falcon")

      with_shops(server: "falcon", among: %w[none ours]) do |children|
        add_ratios("Falcon CPU", rounds(children, seconds: 45) { |child| only(:cpu, pair(child)) })
      end
    end
  end
end
