# frozen_string_literal: true

require_relative "holders"

module Profiler
  module Report
    module Retained
      # The path that holds what a line has allocated, from retained heaps that were taken beside a session.
      class Sites
        def initialize
          @trees = {}
        end

        # Takes any profile.
        def add(profile)
          return unless Retained.in?(profile)

          profile.samples.each do |sample|
            site = sample.labels[ALLOCATED_AT] or next
            (@trees[site.to_s] ||= Tree.new([])).add(sample, 1)
          end
        end

        # The frames of the path that holds the most of it, or nil.
        def holder_of(file, line)
          tree = @trees["#{file}:#{line}"] or return
          Holders.new(tree, SPACE).first(1).first&.node&.path
        end
      end
    end
  end
end
