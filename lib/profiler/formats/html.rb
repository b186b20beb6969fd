# frozen_string_literal: true

require_relative "../base/real"
require_relative "html/assets"
require_relative "html/diff_summary"
require_relative "html/file_table"
require_relative "html/payload"
require_relative "html/summary"
require_relative "json"

module Profiler
  module Formats
    # The viewer as one page that holds its own code and data. The code is in lib/profiler/viewer.
    class Html
      # baseline:: A profile to compare with. The page then shows what changed since that one.
      # filter::   A Report::Filter. The page holds only the samples that match it.
      # live::     The time when the program began, which stays the timeline's zero as old samples are dropped. The page
      #            polls "data.json" for the latest #data_json, and waits at "last.json" for the final one.
      # metric::   The name of the sample type to open on. Without it, the page picks the one that explains the time.
      # names::    What to call the baseline, if there is one, and the profile. These are usually their file names.
      # request::  What was profiled: `{ method:, path:, status: }`, and if it raised, `error`, `raised_at` and
      #            `backtrace` as text.
      # The other options are those of Summary.
      def initialize(profile, baseline: nil, source_directory: nil, live: nil, metric: nil, names: [], request: nil,
                     filter: nil, **summary)
        @summary = summary
        @filter = filter
        @profile = profile
        @baseline = baseline
        @source_directory = source_directory
        @live = live
        @context = { metric:, names: names.map { text(_1) }, request: request&.compact&.transform_values { text(_1) } }
        # Random.bytes would advance the program's random sequence, and Random.urandom can need a file descriptor.
        @nonce = Real::Random.new.bytes(16).unpack1("H*").to_s
      end

      # Only the page's own script and style apply, and it can reach nothing but the server that it came from.
      def content_security_policy
        ["default-src 'none'", "script-src 'nonce-#{@nonce}'", "style-src 'nonce-#{@nonce}'", "connect-src 'self'",
         "img-src data:", "base-uri 'none'", "form-action 'none'"].join("; ")
      end

      def render
        # With "<" escaped, no text in the profile can close its script element or open a comment.
        parts = { "{{policy}}" => content_security_policy, "{{nonce}}" => @nonce, "{{style}}" => Assets::STYLE,
                  "{{script}}" => Assets::SCRIPT, "{{live}}" => (!@live.nil?).to_s,
                  "{{data}}" => data_json.gsub("<") { "\\u003c" } }
        Assets::PAGE.gsub(/\{\{\w+\}\}/, parts)
      end

      # The final data of a live page has an `ending`, which is `{ status:, note: }`.
      def data_json(ending = nil)
        began_at = @live || @profile.started_at
        scope = Report::Scope.of(@profile, @filter)
        baseline = @baseline&.then { |profile| Report::Scope.of(profile, @filter) }
        payload = Payload.new(scope, baseline, FileTable.new(@source_directory, began_at), began_at,
                              request: !@context[:request].nil?)
        summary = baseline ? DiffSummary.new(baseline, scope, @filter, **@summary) : Summary.new(scope, **@summary)
        Json.generate(payload.to_h(summary).merge(@context, { filter: text(@filter), ending: }))
      end

      private

      # File names and requests can hold any bytes.
      def text(value) = String.new(value.to_s, encoding: Encoding::UTF_8).scrub
    end
  end
end
