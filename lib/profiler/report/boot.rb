# frozen_string_literal: true

require_relative "idle"

module Profiler
  module Report
    # Finds the samples in which a server's main thread loads the application. They say nothing about the requests.
    module Boot
      REASON = "boot"
      LOADER = /\A(?:Kernel[#.])?(?:require|require_relative|load|replace_require)\z/
      # Rack evaluates config.ru without calling `require` or `load`.
      RACKUP = /\.ru\z/
      LOADING = ->(frame) { LOADER.match?(frame.name) || RACKUP.match?(frame.file) }

      class << self
        # Returns an empty selection unless the profile has requests or jobs.
        def find(busy, idle)
          return busy.none unless busy.profile.totals[:requests].to_i.positive?

          running = programs(busy.where(Labels::ENDPOINT, &:any?)).merge(programs(outside_work(idle)))
          outside_work(busy).group_by_site(LOADING) { |site| REASON if site.frame && !running.key?(loaded(site)) }
        end

        private

        def outside_work(selection)
          selection.where(*Idle::WORK, Labels::THREAD_NAME) { |labels| labels == { Labels::THREAD_NAME => "main" } }
        end

        # Returns the loaded files that run these samples. A command's own file is loaded and then runs the whole
        # program, so a file that serves requests or waits for work is not boot.
        def programs(selection) = selection.sites(LOADING).group_by { |site| loaded(site) }.except(nil)

        # Returns the file that is being loaded, or nil while Ruby is still finding or compiling it.
        def loaded(site)
          return site.frame&.file if RACKUP.match?(site.frame&.file.to_s)

          site.callee&.then { |top| top.file if top.name.start_with?("<") }
        end
      end
    end
  end
end
