# frozen_string_literal: true

require_relative "../documents"

module Profiler
  module Documents
    # What a profile records about its program beside the samples. Each fact is a comment that begins with "#", which
    # pprof's tools do not print. docs/formats.md lists them.
    class Facts
      PREFIX = "#profiler "

      def self.comment(kind, value) = "#{PREFIX}#{kind} #{value}"

      # Returns the value of each fact of this kind.
      def self.values(comments, kind)
        start = comment(kind, "")
        comments.filter_map { |each| each.delete_prefix(start) if each.start_with?(start) }
      end

      # Returns a copy of the profile with these comments added.
      def self.add_to(profile, comments)
        source = Documents.of(profile)
        header = Header.of(source)
        Documents.to_profile(Copy.new.call(source, header.with(comments: header.comments + comments).new_document))
      end

      def self.of(profile, kind) = values(Header.of(Documents.of(profile)).comments, kind)
    end
  end
end
