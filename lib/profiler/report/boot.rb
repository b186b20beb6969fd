# frozen_string_literal: true

require_relative "idle"

module Profiler
  module Report
    # The time in which a server's main thread loads the application. It says nothing about the requests.
    module Boot
      REASON = "boot"
      LOADER = /\A(?:Kernel[#.])?(?:require|require_relative|load|replace_require)\z/
      # Rack evaluates it without a loader.
      RACKUP = /\.ru\z/
      LOADING = ->(frame) { LOADER.match?(frame.name) || RACKUP.match?(frame.file) }

      class << self
        # Empty unless there are requests or jobs.
        def find(busy)
          return busy.none unless busy.profile.totals[:requests].to_i.positive?

          outside = busy.where(*Idle::WORK, Labels::THREAD_NAME) { |labels| labels == { Labels::THREAD_NAME => "main" } }
          running = programs(busy.where(Labels::ENDPOINT, &:any?))
          outside.group_by_site(LOADING) { |site| REASON if site.frame && !running.key?(loaded(site)) }
        end

        private

        # A command's own file is loaded too, and then runs all of the program. Requests are served under it.
        def programs(requests) = requests.sites(LOADING).group_by { |site| loaded(site) }.except(nil)

        # Nil while the loader is still finding or compiling the file.
        def loaded(site)
          return site.frame&.file if RACKUP.match?(site.frame&.file.to_s)

          site.callee&.then { |top| top.file if top.name.start_with?("<") }
        end
      end
    end
  end
end
