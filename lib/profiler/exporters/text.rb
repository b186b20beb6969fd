# frozen_string_literal: true

module Profiler
  module Exporters
    # Cleans users' text for use in tags. Tags, and the queries that select them, treat some characters as separators.
    module Text
      class << self
        # Returns valid UTF-8 of at most max_bytes, with "_" for each character that `forbidden` matches.
        def clean(value, forbidden, max_bytes) = cut(utf8(value.to_s).strip.gsub(forbidden, "_"), max_bytes)

        def cut(text, max_bytes) = text.byteslice(0, max_bytes).to_s.scrub("")

        # Returns the tags with String keys, so that :env and "env" are one tag.
        def tags(tags)
          raise ArgumentError, "tags must be a Hash, not #{tags.inspect}" unless tags.is_a?(Hash)

          tags.transform_keys(&:to_s)
        end

        def program_name = Real::File.basename($PROGRAM_NAME.to_s, ".*")[/[[:alnum:]][\w.-]*/] || "ruby"

        def utf8(text)
          unlabelled = [Encoding::BINARY, Encoding::US_ASCII].include?(text.encoding)
          text = String.new(text, encoding: Encoding::UTF_8) if unlabelled
          text.encode(Encoding::UTF_8, invalid: :replace, undef: :replace).scrub
        end
      end
    end
    private_constant :Text
  end
end
