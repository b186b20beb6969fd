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

      # A node of the tree of paths, with the totals of everything under it. The root is the empty path.
      class Tree
        # Takes [profile, weight] pairs. The weights let one tree represent a mean or a difference.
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

        # Returns an empty tree if there is no such path.
        def find(path) = path.empty? ? self : @children[path.fetch(0)]&.find(path.drop(1)) || Tree.new([])

        # Returns the estimated bytes that each line allocated. Only allocations during a session are known.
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
