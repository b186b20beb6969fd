# frozen_string_literal: true

require_relative "selection"

module Profiler
  module Report
    # Fibers' waits overlap, so ten thousand of them leave no share of wall time to anything else. Tables therefore
    # show them as a metric of their own.
    module FiberWaits
      TYPE = :fiber_wait

      class << self
        # The same samples, with the wall time of fibers' waits moved to TYPE.
        def apart(selection)
          waits = selection.where(Labels::STATE) { |labels| labels[Labels::STATE] == States::FIBER_WAIT }
          names = selection.profile.sample_types.map(&:name)
          wall = names.index(:wall)
          return selection if wall.nil? || waits.empty?

          columns = names.each_index.to_a # : Array[Integer?]
          target = (selection - waits).copy(new_document(selection.profile), columns: [*columns, nil])
          columns[wall] = nil
          Selection.of(Documents.to_profile(waits.copy(target, columns: [*columns, wall])))
        end

        private

        def new_document(profile)
          header = Documents::Header.of(Documents.of(profile))
          header.with(types: [*header.types, [TYPE.name, "nanoseconds"]]).new_document
        end
      end
    end
  end
end
