# frozen_string_literal: true

require_relative "../../report/selection"

module Profiler
  module Exporters
    class Datadog
      # Puts waits in Datadog's terms. Our "blocked" is any wait; Datadog tells them apart by the method on top of the
      # stack, and its "blocked" is a wait for a lock or a thread.
      module Waits
        STATES = {
          "sleeping" => /\AKernel[#.]sleep\z/,
          "blocked" => /\A(?:(?:Thread::Mutex|Monitor)#(?:lock|(?:mon_)?(?:synchronize|enter))|Thread#(?:join|value))\z/,
          "network" => /\A(?:IO#wait_(?:readable|writable)\z|(?:\w*Socket|(?:TCP|UNIX)Server|Addrinfo|OpenSSL::SSL::\w+)[#.])/
        }.freeze
        # Datadog has no fibers, and their waits overlap. On a thread of their own, and off the timeline, they leave
        # each real thread's time as it was.
        FIBER_LABELS = { Labels::STATE => "waiting", Labels::THREAD_ID => "fibers",
                         Labels::THREAD_NAME => "(waiting fibers)" }.freeze

        class << self
          # Yields a copy of the profile, with the sample type :timeline if it has times, and then frees it.
          def relabelled(profile)
            target = new_target(profile)
            all = Report::Selection.of(profile)
            blocked = in_state(all, States::BLOCKED)
            fibers = in_state(all, States::FIBER_WAIT)
            (all - blocked - fibers).copy(target)
            by_state(blocked).each_group { |state, waits| waits.copy(target, by: replacing({ Labels::STATE => state })) }
            fibers.copy(target, by: replacing(FIBER_LABELS, dropped: [Labels::END_TIMESTAMP]))
            GCEvents.copy(all, target) if profile.timeline?
            yield Documents.to_profile(target)
          ensure
            target&.discard
          end

          private

          def new_target(profile)
            header = Documents::Header.of(Documents.of(profile))
            (profile.timeline? ? header.with(types: [*header.types, %w[timeline nanoseconds]]) : header).new_document
          end

          def in_state(samples, state) = samples.where(Labels::STATE) { |labels| labels[Labels::STATE] == state }

          def by_state(waits)
            waits.group_by_site(->(frame) { !frame.native? }) do |site|
              STATES.find { |_, pattern| pattern.match?(site.frame&.name.to_s) }&.first || "waiting"
            end
          end

          def replacing(labels, dropped: [])
            kept = ->(key) { Documents::Copy::UNCHANGED unless labels.key?(key) || dropped.include?(key) }
            Documents::Copy.new(labels: kept, added_labels: labels)
          end
        end
      end
    end
  end
end
