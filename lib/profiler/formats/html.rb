# frozen_string_literal: true

require "json"
require_relative "html/assets"
require_relative "html/payload"

module Profiler
  module Formats
    # The viewer as one page that holds its own code and data. The code is in lib/profiler/viewer.
    class Html
      # Only the page's own script and style apply, and it can reach nothing but the server that it came from.
      CONTENT_SECURITY_POLICY = ["default-src 'none'", "script-src #{Assets.digest(Assets::SCRIPT)}",
                                 "style-src #{Assets.digest(Assets::STYLE)}", "connect-src 'self'", "img-src data:",
                                 "base-uri 'none'", "form-action 'none'"].join("; ").freeze

      # With a `baseline`, the page shows what changed since then. A `live` page polls the relative URL "data.json",
      # which must answer with the #data_json of the latest profile.
      def initialize(profile, baseline: nil, source_directory: nil, live: false)
        @profile = profile
        @baseline = baseline
        @source_directory = source_directory
        @live = live
      end

      def render
        # Without a "<", no text of the profile can close its script element or open a comment.
        parts = { "{{policy}}" => CONTENT_SECURITY_POLICY, "{{style}}" => Assets::STYLE, "{{script}}" => Assets::SCRIPT,
                  "{{live}}" => @live.to_s, "{{data}}" => data_json.gsub("<") { "\\u003c" } }
        Assets::PAGE.gsub(/\{\{\w+\}\}/, parts)
      end

      def data_json = JSON.generate(Payload.new(@profile, @baseline, @source_directory).to_h)
    end
  end
end
