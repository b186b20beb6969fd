# frozen_string_literal: true

require_relative "../../profile/documents"

module Profiler
  module Report
    # Reads the profiles of Profiler.retained_heap, whose stacks are paths from the GC's roots.
    module Retained
      SPACE = :retained_space
      OBJECTS = :retained_objects
      TYPES = [SPACE, OBJECTS].freeze
      ALLOCATED_AT = "allocated at"

      def self.in?(profile) = (TYPES - profile.totals.keys).empty?
      def self.only?(profile) = in?(profile) && profile.totals.size == TYPES.size

      # A path, with the sums of all that it leads to. The tree itself is the empty path.
      class Tree
        # Each profile counts with its weight, so a mean or a difference is a tree too.
        def self.of(weighted)
          weighted.each_with_object(new([])) do |(profile, weight), tree|
            held = profile.samples.reject { |sample| TYPES.all? { |type| sample.values.fetch(type).zero? } }
            held.each { |sample| tree.add(sample, weight) }
          end
        end

        attr_reader :path

        def initialize(path)
          @path = path
          @sums = Hash.new(0)
          @sites = Hash.new(0)
          @children = {}
        end

        def add(sample, weight)
          sample.frames.reverse.reduce(count(sample, weight)) do |node, frame|
            node.child(frame.name).count(sample, weight)
          end
        end

        def [](type) = @sums[type].round
        def name = path.last.to_s
        def children = @children.values

        # An empty tree where there is no such path.
        def find(path) = path.empty? ? self : @children[path.fetch(0)]&.find(path.drop(1)) || Tree.new([])

        # The bytes that each line has allocated, as far as a session saw.
        def sites = @sites.transform_values(&:round)

        protected

        def child(name) = @children[name] ||= Tree.new([*path, name])

        def count(sample, weight)
          TYPES.each { |type| @sums[type] += weight * sample.values.fetch(type) }
          sample.labels[ALLOCATED_AT]&.then { |site| @sites[site.to_s] += weight * sample.values.fetch(SPACE) }
          self
        end
      end
    end
  end
end
