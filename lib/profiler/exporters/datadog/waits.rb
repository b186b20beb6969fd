# frozen_string_literal: true

require_relative "../../report/selection"

module Profiler
  module Exporters
    class Datadog
      # Translates our wait states into Datadog's. Our "blocked" is any wait. Datadog tells waits apart by the method on
      # top of the stack, and its "blocked" is only a wait for a lock or a thread.
      module Waits
        STATES = {
          "sleeping" => /\AKernel[#.]sleep\z/,
          "blocked" => /\A(?:(?:Thread::Mutex|Monitor)#(?:lock|(?:mon_)?(?:synchronize|enter))|Thread#(?:join|value))\z/,
          "network" => /\A(?:IO#wait_(?:readable|writable)\z|(?:\w*Socket|(?:TCP|UNIX)Server|Addrinfo|OpenSSL::SSL::\w+)[#.])/
        }.freeze
        # Datadog has no concept of fibers, and their waits overlap. We put those waits on a made-up thread and keep
        # them off the timeline, so that each real thread's time is unchanged.
        FIBER_LABELS = { Labels::STATE => "waiting", Labels::THREAD_ID => "fibers",
                         Labels::THREAD_NAME => "(waiting fibers)" }.freeze

        class << self
          # Yields a relabelled copy of the profile, and then frees it. If there is a timeline, the copy has the
          # sample type :timeline.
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
