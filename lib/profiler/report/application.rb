# frozen_string_literal: true

require_relative "caption"
require_relative "command"
require_relative "selection"
require_relative "waits"

module Profiler
  module Report
    # Decides which frames are the application's: the code outside gems, the standard library and binstubs.
    # For a script, that is the script. If there is no such code, as in a run of RuboCop, the command's own
    # gem takes its place.
    class Application
      # Code from `eval` or inside Ruby has no file.
      NOT_SOURCE = /\A[(<]/

      # The name of the command's gem, if that stands in for the application.
      attr_reader :gem

      def initialize(selection)
        @files = {}
        own = selection.frames.select { |frame| Origin.of(frame) == :app && !NOT_SOURCE.match?(frame.file) }
        command = Command.new(selection, own)
        @binstubs = command.binstubs
        @gem = command.gem
        @chosen = !@gem.nil? || own.any? { |frame| frame.source.package }
      end

      def call(frame)
        return false if frame.native?

        @files.fetch(frame.file) { @files[frame.file] = own?(frame) }
      end

      # Whether a library counts as the application, or as part of it.
      def library? = @chosen

      # Returns the application's costliest lines for each group. A line's value includes the libraries that it calls.
      # `call` is the library method that takes the most of that value, unless the line itself takes more. `wait` is
      # what the line waits for, if that takes more than any call that does not wait.
      def lines(selection, type, limit)
        sites_with_waits(selection.having(type), type).group_by { |site| site.group[0] }.transform_values do |sites|
          whole = sum(sites, type)
          by_line = sites.select(&:frame).group_by { |site| [site.frame&.file, site.frame&.line] }
          by_line.min_by(limit) { |place, own| [-sum(own, type), *place] }.map { |_, own| line(own, type, whole) }
        end
      end

      private

      def own?(frame)
        return false if NOT_SOURCE.match?(frame.file) || @binstubs.include?(frame.file)

        Origin.of(frame) == :app || (!gem.nil? && frame.source.package == gem)
      end

      def sum(sites, type) = sites.sum { |site| site.sums[type] }

      def sites_with_waits(selection, type)
        %i[wall fiber_wait].include?(type) ? Waits.sites(selection, self) : selection.rename { [_1, nil] }.sites(self)
      end

      def main_wait(sites, type)
        parts = sites.group_by { |site| site.group[1] || site.callee }.transform_values { |own| sum(own, type) }
        wait, wait_value = parts.max_by { |_, value| value }
        wait.is_a?(String) ? { wait:, wait_value: } : { wait: nil, wait_value: nil }
      end

      def line(sites, type, whole)
        frame = sites.max_by { |site| site.sums[type] }&.frame
        calls = sites.group_by { |site| site.callee&.name }.transform_values { |own| sum(own, type) }
        call, call_value = calls.max_by { |_, value| value }
        value = sum(sites, type)
        Caption.fields(frame).merge(value:, total: whole, share: value.fdiv(whole.nonzero? || 1), call:,
                                    call_value: call && call_value, **main_wait(sites, type))
      end
    end
  end
end
