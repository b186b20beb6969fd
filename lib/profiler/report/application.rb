# frozen_string_literal: true

require_relative "caption"
require_relative "selection"
require_relative "waits"

module Profiler
  module Report
    # The code that the user can change: no gem, no standard library and no binstub. In a script, that is the script.
    class Application
      EXECUTABLE = %r{(?:\A|/)(?:s?bin|exe)/[^/]+\z}
      TOP_LEVEL = /\A<(?:main|top \(required\))>/
      LOADING = /\A(?:Kernel[#.])?(?:load|require|require_relative)\z/
      # The profiler's own files look like an application's when it runs from a checkout.
      NOT_SOURCE = %r{\A[(<]|/lib/profiler(?:/|\.rb\z)}

      def initialize(selection)
        @files = selection.frames.select { |frame| Origin.of(frame) == :app && !NOT_SOURCE.match?(frame.file) }
                          .group_by(&:file)
        @files = @files.except(*binstubs(selection))
      end

      def call(frame) = !frame.native? && @files.key?(frame.file)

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

      # A binstub is an executable that defines nothing and hands all of its time to other code. Where it is all that
      # there is, it must do so by loading that code: else it is a short script.
      def binstubs(selection)
        bare = bare_executables
        return [] if bare.empty?

        sites = selection.ungrouped.sites(->(frame) { bare.key?(frame.file) }).group_by { |site| site.frame&.file }
        bare.keys.select do |file|
          callee = main_callee(sites.fetch(file, []), selection.profile.default_sample_type)
          !sites.key?(file) || (callee && starts_a_program?(callee, alone: bare.size == @files.size))
        end
      end

      def main_callee(sites, type) = sites.max_by { |site| site.sums[type] }&.callee

      def bare_executables
        @files.select { |file, frames| EXECUTABLE.match?(file) && frames.all? { TOP_LEVEL.match?(_1.name) } }
      end

      def starts_a_program?(callee, alone:) = LOADING.match?(callee.name) || (!alone && Origin.of(callee) != :c)
    end
  end
end
