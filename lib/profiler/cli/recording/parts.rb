# frozen_string_literal: true

require_relative "../../profile/profile"

module Profiler
  class CLI
    # Makes one profile of what the processes handed over.
    module Parts
      Part = Struct.new(:pid, :profile)

      def self.merge(parts) = Profile.merge(parts.map(&:profile))
    end
  end
end
