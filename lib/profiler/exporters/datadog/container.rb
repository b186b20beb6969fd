# frozen_string_literal: true

module Profiler
  module Exporters
    class Datadog
      # What the Agent needs in order to tell which container is calling, and so to add its tags.
      module Container
        # Matches the container ids of Docker and containerd, Fargate, and Cloud Foundry.
        ID = /(\h{64}|\h{32}-\d+|\h{8}(?:-\h{4}){4})(?:\.scope)?$/
        # The inode of the kernel's initial cgroup namespace. A process in that namespace is not in a container.
        HOST_NAMESPACE_INODE = 0xEFFFFFFB

        class << self
          def id = cgroups[ID, 1]

          # Under cgroup v2 a container sees its own cgroup as "/". The Agent then knows it by that folder's inode.
          def entity_id = id&.then { |known| "ci-#{known}" } || cgroup_inode&.then { |inode| "in-#{inode}" }

          private

          def cgroups
            Real::File.binread("/proc/self/cgroup")
          rescue SystemCallError
            ""
          end

          def cgroup_inode
            return if Real::File.stat("/proc/self/ns/cgroup").ino == HOST_NAMESPACE_INODE

            text = cgroups
            folder = text[/^\d+:(?:[^:]*,)?memory(?:,[^:]*)?:(.*)$/, 1]&.then { |path| "/memory#{path}" } ||
                     text[/^\d+::(.*)$/, 1]
            Real::File.stat("/sys/fs/cgroup#{folder}").ino if folder
          rescue SystemCallError
            nil
          end
        end
      end
    end
  end
end
