# frozen_string_literal: true

require_relative "origin"

module Profiler
  module Report
    # Works out how the program was started: which files are binstubs, and which gem provides the command.
    class Command
      EXECUTABLE = %r{(?:\A|/)(?:s?bin|exe|libexec)/[^/]+\z}
      TOP_LEVEL = /\A<(?:main|top \(required\))>/
      LOADING = /\A(?:Kernel[#.])?(?:load|require|require_relative)\z/
      # Bundler evaluates these files for any command, so they are not application code.
      MANIFEST = %r{(?:\A|/)(?:Gemfile[^/]*|gems\.rb|[^/]+\.gem(?:spec|file))\z}
      # Code with less than this share of the time is taken for configuration or a plug-in, and not for an application.
      LEAST_SHARE = 0.02

      # `frames` are the frames outside any library.
      def initialize(selection, frames)
        @selection = selection.ungrouped
        @files = frames.group_by(&:file)
        @type = selection.profile.default_sample_type
      end

      # A binstub is an executable that defines nothing and spends its time in other code. If binstubs are the only
      # files outside libraries, each must also load that code. Otherwise it is a short script.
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

      # Returns the command's gem, or nil if the application has code of its own. The innermost executable counts,
      # because `bundle exec` loads another one.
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

      # A program with requests or tests is an application, even if its own code takes almost no time.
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
