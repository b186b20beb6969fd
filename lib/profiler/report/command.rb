# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # How the program was started: its binstubs, and the gem whose command it is.
    class Command
      EXECUTABLE = %r{(?:\A|/)(?:s?bin|exe|libexec)/[^/]+\z}
      TOP_LEVEL = /\A<(?:main|top \(required\))>/
      LOADING = /\A(?:Kernel[#.])?(?:load|require|require_relative)\z/
      # Bundler evaluates these for any command.
      MANIFEST = %r{(?:\A|/)(?:Gemfile[^/]*|gems\.rb|[^/]+\.gem(?:spec|file))\z}
      # With less of the time than this, the application's code is a setting or a plug-in.
      LEAST_SHARE = 0.02

      # `frames` are those outside any library.
      def initialize(selection, frames)
        @selection = selection.ungrouped
        @files = frames.group_by(&:file)
        @type = selection.profile.default_sample_type
      end

      # A binstub is an executable that defines nothing and hands all of its time to other code. Where it is all that
      # there is, it must do so by loading that code: else it is a short script.
      def binstubs
        @binstubs ||= begin
          bare = @files.select { |file, frames| EXECUTABLE.match?(file) && frames.all? { TOP_LEVEL.match?(_1.name) } }
          sites = (bare.empty? ? @selection.none : @selection).sites(->(frame) { bare.key?(frame.file) })
                                                              .group_by { _1.frame&.file }
          bare.keys.select do |file|
            !sites.key?(file) || starts_a_program?(sites.fetch(file), bare.size == @files.size)
          end
        end
      end

      # Nil if the application has code of its own. The innermost executable counts, as `bundle exec` loads another.
      def gem
        return if application?

        sites = @selection.sites(->(frame) { EXECUTABLE.match?(frame.file) && !frame.native? }).select(&:frame)
        times = sites.group_by { |site| package(site) }.transform_values { |own| own.sum { _1.sums[@type] } }
        times.max_by { |_, time| time }&.first
      end

      private

      def starts_a_program?(sites, alone)
        callee = sites.max_by { |site| site.sums[@type] }&.callee or return false
        LOADING.match?(callee.name) || (!alone && Origin.of(callee) != :c)
      end

      def package(site) = site.frame&.source&.package || site.callee&.source&.package

      # Requests and tests are the application's, even if they take next to no time.
      def application?
        return true if Documents.of(@selection.profile).label_keys.keys.intersect?([Labels::ENDPOINT, Labels::TEST])

        code = @files.except(*binstubs).reject { |file, _| MANIFEST.match?(file) }
        return false if code.empty?

        within = @selection.group_by_site(->(frame) { code.key?(frame.file) }) { |site| !site.frame.nil? }.totals
        [@type, :wall].any? { |type| within[type] > LEAST_SHARE * @selection.totals[type] }
      end
    end
  end
end
