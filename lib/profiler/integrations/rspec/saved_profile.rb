# frozen_string_literal: true

require "digest"

module Profiler
  module RSpec
    # Profiles one example that has :profile metadata, and saves the result whether it passes or fails.
    class SavedProfile
      EXTENSIONS = {
        firefox: ".firefox.json", speedscope: ".speedscope.json", folded: ".folded", html: ".html", text: ".txt"
      }.freeze
      # File systems allow 255 bytes in a name.
      MAX_SLUG_BYTES = 120

      def initialize(example, configuration)
        @example = example
        @configuration = configuration
        options = example.metadata[:profile]
        @options = options.is_a?(Hash) ? options : {}
      end

      def record
        out = @example.metadata[:profile_path] = @options[:out] || default_path
        Profiler.profile(**@options, out:) { @example.run }
        @configuration.reporter.message("Profile saved to #{out}")
      end

      private

      def default_path
        directory = Real::File.expand_path(@configuration.profiler_directory)
        Real.mkdir_p(directory)
        Real::File.join(directory, name + EXTENSIONS.fetch(@options[:format].to_s.to_sym, ".pb.gz"))
      end

      # The digest tells apart examples that have the same description.
      def name
        metadata = @example.metadata
        words = metadata[:full_description].encode("UTF-8", invalid: :replace, undef: :replace).scrub.downcase
        slug = words.scan(/[[:alnum:]]+/).join("-").byteslice(0, MAX_SLUG_BYTES).scrub("")
        "#{slug}-#{Digest::SHA256.hexdigest("#{metadata[:rerun_file_path]}[#{metadata[:scoped_id]}]")[0, 8]}"
      end
    end
  end
end
