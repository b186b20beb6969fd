# frozen_string_literal: true

require_relative "../recording/parts"

module Profiler
  class CLI
    # Keeps all the parts of a source. They are merged as they arrive, so that memory does not grow with time alone.
    class History
      PARTS_PER_MERGE = 30

      def initialize(source)
        @source = source
        @parts = {}
      end

      # Returns the source's new parts, so that a Window can follow them too.
      def take = @source.take.each { |part| keep(part) }

      def parts = @parts.values.flatten(1)

      private

      def keep(part)
        own = (@parts[part.pid] ||= []) << part
        own.replace([Parts::Part.new(part.pid, Parts.merge(own))]) if own.size > PARTS_PER_MERGE
      end
    end
  end
end
