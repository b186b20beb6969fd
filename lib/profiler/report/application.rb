# frozen_string_literal: true

require_relative "caption"
require_relative "command"
require_relative "selection"
require_relative "waits"

module Profiler
  module Report
    # The code that the user can change: no gem, no standard library and no binstub. In a script, that is the script.
    # Where there is none, as in a run of RuboCop, it is the command's own gem.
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

      # Whether it is, or has, a library that stands in for it.
      def library? = @chosen

      # For each group, the application's costliest lines. A line has what is spent in it and in the libraries that it
      # calls. `call` is the library method that takes the most of that, unless the line itself takes more.
      # `wait` is what the line waits for, if that takes more than any call that does not wait.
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
