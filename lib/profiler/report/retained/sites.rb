# frozen_string_literal: true

require_relative "holders"

module Profiler
  module Report
    module Retained
      # Finds the path that holds what a line allocated, in retained heaps that were taken during a session.
      class Sites
        def initialize
          @trees = {}
        end

        # Ignores a profile that has no retained heap.
        def add(profile)
          return unless Retained.in?(profile)

          profile.samples.each do |sample|
            site = sample.labels[ALLOCATED_AT] or next
            (@trees[site.to_s] ||= Tree.new([])).add(sample, 1)
          end
        end

        # Returns the frames of the path that holds the most of what the line allocated, or nil.
        def holder_of(file, line)
          tree = @trees["#{file}:#{line}"] or return
          Holders.new(tree, SPACE).first(1).first&.node&.path
        end
      end
    end
  end
end
