# frozen_string_literal: true

require_relative "tree"

module Profiler
  module Report
    module Retained
      # Chooses the few paths that hold the most memory. Each path ends where its size splits among several children,
      # and the large children are listed as its parts.
      class Holders
        CODE = "(loaded code)"
        SMALL = "(small paths)"
        # A path is extended while it keeps this share of its starting size.
        KEPT_SHARE = 0.9
        # After the first FEWEST, a path is listed only if it has this share of the total.
        LEAST_SHARE = 0.01
        FEWEST = 3
        # A part must have the `least` share of the total, and also either the `large` share of the total or the
        # `of_holder` share of its holder. Parts of parts need more, because they mostly add detail about a known
        # holder.
        PART = { least: 0.02, large: 0.05, of_holder: 0.2 }.freeze
        INNER_PART = { least: 0.05, large: 0.25, of_holder: 0.6 }.freeze
        SITE_SHARE = 0.1

        # `site` is the line that allocated the most bytes under the node, paired with those bytes.
        Holder = Struct.new(:node, :parts, :site)

        def self.flatten(holders) = holders.flat_map { |holder| [holder, *flatten(holder.parts)] }

        # A `sign` of -1 finds the paths that shrank the most, in a tree of differences.
        def initialize(tree, type, sign: 1, least: 1, except: [])
          @type = type
          @sign = sign
          @roots = branches(tree).reject { |root| except.include?(root.name) }
          @whole = @roots.sum { |root| size(root) }
          @least = least
        end

        def first(limit)
          count = @roots.count { |root| size(root) >= LEAST_SHARE * @whole }.clamp([FEWEST, limit].min, limit)
          @roots.first(count).select { |root| size(root) >= @least }
                .map { |root| holder(root, PART) }.sort_by { |holder| -size(holder.node) }
        end

        private

        def size(node) = @sign * node[@type]

        def branches(node)
          node.children.select { |child| child.name != SMALL && size(child).positive? }
              .sort_by { |child| [-size(child), child.name] }
        end

        def holder(start, shares)
          node = start
          while (largest = branches(node).first) && goes_on?(largest, node, start)
            node = largest
          end
          parts = branches(node).select { |child| part?(child, node, shares) }.map { holder(_1, INNER_PART) }
          Holder.new(node, parts, (site(node) if Holders.flatten(parts).none?(&:site)))
        end

        # In a tree of differences, two children can each be as large as their parent if a third one shrank.
        def goes_on?(largest, node, start)
          size(largest) >= KEPT_SHARE * size(start) &&
            branches(node).one? { |child| size(child) >= PART.fetch(:of_holder) * size(node) }
        end

        def part?(child, node, shares)
          return false if size(child) < [@least, shares.fetch(:least) * @whole].max.to_f

          size(child) >= [shares.fetch(:of_holder) * size(node), shares.fetch(:large) * @whole].min.to_f
        end

        def site(node)
          place, bytes = node.sites.max_by { |_, own| own }
          [place, bytes] if place && bytes && @sign.positive? && bytes >= SITE_SHARE * node[SPACE]
        end
      end
    end
  end
end
