# frozen_string_literal: true

require_relative "../programs/documentation"

module Jobs
  # Profiles RDoc, then times stopping and writing.
  class Write
    def initialize(profiler)
      @profiler = profiler
    end

    # In wall mode where there is a choice, because a CPU timer cannot tick each millisecond.
    def milliseconds(options:)
      @profiler.start(mode: @profiler.modes.last, **options)
      Documentation.generate("net/**/*.rb", "uri/*.rb")
      Dir.mktmpdir do |directory|
        1000 * Meter.wall_of do
          @profiler.stop
          @profiler.write(File.join(directory, "profile"))
        end
      end
    end
  end
end
