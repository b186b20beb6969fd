# frozen_string_literal: true

require_relative "documents/copy"
require_relative "documents/header"
require_relative "documents/merge"

module Profiler
  # A Profile keeps its data in a Native::Document, the pprof tables in C. This module converts between the two, which
  # only the gem's own code may do.
  module Documents
    # Included by Profile. Documents extends it too, because Ruby then lets it call these protected methods.
    module Owner
      protected

      attr_reader :document

      def wrap(document)
        initialize(document)
        self
      end
    end
    extend Owner

    def self.of(profile) = profile.document
    def self.to_profile(document) = Profile.allocate.wrap(document)
  end
  private_constant :Documents
end
