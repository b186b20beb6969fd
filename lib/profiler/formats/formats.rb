# frozen_string_literal: true

# All are loaded now: a trap handler cannot require, and neither can a process that has no file descriptors left.
require_relative "../report/summary"
require_relative "firefox"
require_relative "folded"
require_relative "html"
require_relative "speedscope"

module Profiler
  # The output formats. Only pprof can be loaded again.
  module Formats
    NAMES = %i[pprof firefox speedscope folded html text].freeze
    RENDERERS = { firefox: Firefox, speedscope: Speedscope, folded: Folded, html: Html }.freeze
    # The first match wins.
    EXTENSIONS = { ".speedscope.json" => :speedscope, ".speedscope" => :speedscope, ".json" => :firefox,
                   ".firefox" => :firefox, ".folded" => :folded, ".collapsed" => :folded, ".html" => :html,
                   ".htm" => :html, ".txt" => :text, ".text" => :text }.freeze

    class << self
      def resolve(target, format)
        return by_extension(target) if format.nil?

        NAMES.find { |name| name == format || name.to_s == format } ||
          raise(ArgumentError, "unknown format #{format.inspect}; use one of #{NAMES.join(", ")}")
      end

      def render(format, profile)
        case format
        when :pprof then profile.to_pprof
        when :text then Report::Summary.new(profile).render
        else RENDERERS.fetch(format).new(profile).render
        end
      end

      # In lower case; empty for a stream without a name.
      def file_name(target)
        path = target.respond_to?(:to_path) ? target.to_path : target
        path.is_a?(String) ? path.b.downcase : ""
      end

      private

      def by_extension(target)
        name = file_name(target).delete_suffix(".gz")
        EXTENSIONS.find { |extension, _| name.end_with?(extension) }&.last || :pprof
      end
    end
  end
  private_constant :Formats
end
