# frozen_string_literal: true

require_relative "documents/copy"
require_relative "documents/header"
require_relative "documents/merge"

module Profiler
  # A Profile keeps its data in a Native::Document, the pprof tables in C. This module converts between the two, which
  # only the gem's own code may do.
  module Documents
    # Profile includes this. Documents extends it too, because Ruby then lets Documents call these protected methods.
    module Owner
      protected

      attr_reader :document, :contents

      def wrap(document)
        initialize(document)
        self
      end
    end
    extend Owner

    def self.of(profile) = profile.document
    def self.contents(profile) = profile.contents
    def self.to_profile(document) = Profile.allocate.wrap(document)

    # Returns the distinct sets of the labels that have these keys, and the index of each sample's set.
    def self.label_groups(document, keys)
      sets, set_by_sample = document.label_groups(document.label_keys.slice(*keys).values)
      [sets.each { |labels| Labels.restore_unsigned(labels) }, set_by_sample]
    end

    # Removes the comments that begin with "#", which are data for this gem's reports. pprof's tools hide them too.
    def self.plain(comments) = comments.reject { |comment| comment.start_with?("#") }.freeze

    def self.pids(document) = label_groups(document, [Labels::PID]).first.flat_map(&:values).sort_by(&:to_s)
  end
  private_constant :Documents
end
