# frozen_string_literal: true

require_relative "../../profile/profile"

module Profiler
  class CLI
    # Merges the partial profiles that the processes saved into one.
    module Parts
      Part = Struct.new(:pid, :profile)
      GATHER_SECONDS = 2

      # Merges the spool's parts as they arrive while the block runs, so that a long run fills neither disk nor memory.
      # Returns a lambda that adds the last parts and returns the result, as a list of at most one part.
      def self.gather(spool)
        sum = nil # : Documents::Merge?
        add = -> { spool.take.each { |part| (sum ||= Documents::Merge.new).add(Documents.of(part.profile)) } }
        over = Native::Wakeup.new
        merger = Thread.new { add.call until over.wait(GATHER_SECONDS, GATHER_SECONDS) }
        merger.report_on_exception = false
        yield
        lambda do
          over.wake
          merger.join && add.call
          [sum].compact.map { |whole| Part.new(0, Documents.to_profile(whole.document)) }
        end
      end

      def self.merge(parts) = parts.one? ? parts.fetch(0).profile : Profile.merge(parts.map(&:profile))
    end
  end
end
