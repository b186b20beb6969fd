# frozen_string_literal: true

require_relative "../status"
require_relative "time_range"

module Profiler
  class CLI
    # What a diff compares: two operands, or what follows --before and --after. That is files and directories, a time
    # range, or both. A side with only a range takes the operands that come before those flags.
    class Sides
      def initialize
        @paths = { before: [], after: [] }
        @ranges = {}
        @current = nil
      end

      def declare(parser)
        parser.on("--before WHAT...", "Files, directories or a time range (14:00..15:00,",
                  "2h..1h). Several runs give their mean") { |first| begin_side(:before, first) }
        parser.on("--after WHAT...", "Likewise") { |first| begin_side(:after, first) }
      end

      # The operands that belong to neither flag.
      def parse(parser, arguments)
        shared = [] # : Array[String]
        place = ->(operand) { (side = @current) ? take(side, operand) : shared << operand }
        parser.order(arguments, &place).each(&place)
        shared
      end

      # The paths and the time range of each side.
      def resolve(shared)
        return two(shared) unless @current

        common = common_paths(shared)
        @paths.map do |side, paths|
          raise UsageError, "name files or a time range with --#{side}" if paths.empty? && !@ranges.key?(side)

          [paths.empty? ? common : paths, @ranges[side]]
        end
      end

      # Such a window holds some of each side, and would blur the difference.
      def in_both?(window) = @ranges.size == 2 && @ranges.values.all? { |range| range.window?(window) }

      private

      def common_paths(shared)
        if shared.any? && @paths.values.all?(&:any?)
          raise UsageError, "#{shared.first} belongs to neither --before nor --after"
        end

        # With two ranges, the directory may come last.
        shared.empty? && @ranges.size == 2 ? @paths.values.flatten : shared
      end

      def two(operands)
        raise UsageError, "name two profile files, before and after" unless operands.size == 2

        operands.map { |path| [[path], nil] }
      end

      def begin_side(side, argument)
        @current = side
        take(side, argument)
      end

      def take(side, argument)
        range = TimeRange.parse(argument) unless File.exist?(argument)
        raise UsageError, "--#{side} takes one time range" if range && @ranges.key?(side)

        range ? @ranges[side] = range : @paths.fetch(side) << String.new(argument, encoding: Encoding::UTF_8)
      end
    end
  end
end
