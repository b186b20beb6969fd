# frozen_string_literal: true

require_relative "../../profile/projection"

module Profiler
  class CLI
    # Makes one profile of what the processes handed over.
    module Parts
      Part = Struct.new(:pid, :profile)

      class << self
        # Time adds up, but each part holds the whole live heap again: only a process's latest one counts.
        # `parts` go oldest first.
        def merge(parts)
          profiles = parts.group_by(&:pid).values.flat_map do |own|
            *earlier, latest = own.map(&:profile)
            [latest, *earlier.map { |profile| without_heap(profile) }].compact
          end
          Profile.merge(profiles)
        end

        private

        def without_heap(profile)
          names = profile.sample_types.map(&:name)
          kept = names.grep_v(/\Ainuse_/)
          return profile if kept == names

          Projection.new(sample_types: kept.to_h { |name| [name, name] }, keep_zeros: true).call(profile)
        end
      end
    end
  end
end
